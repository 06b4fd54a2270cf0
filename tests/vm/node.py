"""What the scenarios do to the node, and what they observe there without nodelint's help."""

import json
import re
import time

from tests.support.faulty import CONFIG
from tests.vm.guest import Guest, wait_until

NODELINT = "/usr/local/bin/nodelint"
# Longer than two rounds of the kubelet's cgroup update, which is what kills a misplaced pod.
STEADY_SECONDS = 130


class Node(Guest):
    def nodelint(self, arguments, python="python3"):
        result = self.attempt(f"{python} {NODELINT} {arguments}")
        shown = re.sub(r'(?s)"settings": \{.*?\n  \},', "", result.stdout)
        print(f"$ nodelint {arguments}\n{shown}{result.stderr}[{result.status}]", flush=True)
        assert "Traceback" not in result.stderr
        return result

    def findings(self, python="python3"):
        """The warnings and errors of `nodelint check`."""
        report = json.loads(self.nodelint("check --format json", python).stdout)
        return [finding for finding in report["findings"] if finding["severity"] != "info"]

    def give_runc_the_wrong_driver(self):
        self.run(f"sed -i 's/SystemdCgroup = true/SystemdCgroup = false/' {CONFIG}; systemctl restart containerd")

    def add_pod(self, name, spec=None, image="localhost/workload:guest"):
        spec = {"containers": [{"name": "main"}], "terminationGracePeriodSeconds": 2, **(spec or {})}
        spec["dnsPolicy"] = "Default"
        for container in spec["containers"]:
            container.update(image=image, imagePullPolicy="Never")
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        self.write(f"/etc/kubernetes/manifests/{name}.json", json.dumps(pod))

    def remove_pod(self, name):
        self.run(f"rm /etc/kubernetes/manifests/{name}.json")

    def journal(self, unit):
        return self.run(f"journalctl --boot --output=cat --unit={unit}")

    def unit_property(self, unit, name):
        return self.run(f"systemctl show --value --property={name} {unit}").strip()

    def sandboxes(self):
        """The ids of the sandboxes that containerd has made since the boot, oldest first."""
        return re.findall(r'RunPodSandbox for .* returns sandbox id \\"(\w+)', self.journal("containerd"))

    def misplaced_containers(self):
        return self._cgroups(r"\.slice:cri-containerd:(\w+)")

    def scoped_containers(self):
        return self._cgroups(r"/kubepods-besteffort-pod\w+\.slice/cri-containerd-(\w+)\.scope")

    def wait_for_churn(self):
        wait_until(self.misplaced_containers, "a container outside its pod's slice")
        wait_until(lambda: len(self.sandboxes()) > 1, "a second sandbox for the one pod")

    def wait_for_pod(self):
        """Returns the sandbox of the only pod, once it and its container run in the pod's slice."""
        wait_until(lambda: len(self.scoped_containers()) == 2, "a sandbox and a container in the pod's slice")
        sandbox = self.sandboxes()[-1]
        assert sandbox in self.scoped_containers()
        return sandbox

    def assert_pod_stays(self):
        sandbox = self.wait_for_pod()
        time.sleep(STEADY_SECONDS)
        assert self.sandboxes()[-1] == sandbox
        assert sandbox in self.scoped_containers()
        assert not self.misplaced_containers(), self.run("systemd-cgls --all --full")

    def _cgroups(self, pattern):
        """Only those with a process in them. grep fails when a cgroup goes while it walks."""
        populated = "grep -rlx 'populated 1' --include=cgroup.events /sys/fs/cgroup"
        return re.findall(pattern, self.attempt(populated).stdout)
