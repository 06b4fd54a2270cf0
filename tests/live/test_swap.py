from tests.live.running import KUBELET_CONFIG


def test_swap_that_no_file_turns_on(host):
    host.write("/proc/swaps", "Filename Type Size Used Priority\n/dev/sda2 partition 1024 0 -2\n")
    assert "/dev/sda2" in host.check().one("swap-active")["message"]
    host.append(KUBELET_CONFIG, "failSwapOn: false\n")
    assert "swap-active" not in host.check().rules
