"""nodelint's model of systemd against systemd itself."""

import random
import re
import shlex

import pytest

from nodelint.core.source import File
from nodelint.formats import env_file
from tests.real import programs
from tests.real import systemd_oracle as oracle
from tests.real.unit_trees import ETC, USR, UnitTree

TREES = programs.SAMPLES or 240
STATES = {
    "loaded": "loaded",
    "masked": "masked",
    "not-found": "not-found",
    "error": "refused",
    "bad-setting": "refused",
}


def real_order(dump):
    return {
        (first, name)
        for name in dump.jobs
        for first in (value.split()[0] for value in dump.units[name]["After"])
        if first in dump.jobs
    }


def test_jobs_and_order_of_generated_trees():
    acyclic = cyclic = seed = 0
    while acyclic < TREES:
        tree = UnitTree(seed := seed + 1)
        with oracle.laid(tree.files, tree.links) as root:
            dump, systemd = oracle.dump(root), oracle.model(root)
            assert bool(systemd.boot.cycles) == ("ordering cycle" in dump.log), f"seed {seed}\n{dump.log}"
            if systemd.boot.cycles:  # systemd then drops a job at random
                cyclic += 1
                continue
            acyclic += 1
            order = {(first, name) for name, firsts in systemd.boot.waits_for.items() for first in firsts}
            assert set(systemd.boot.jobs) == dump.jobs, f"seed {seed}\n{dump.log}"
            assert order == real_order(dump), f"seed {seed}"
            for name in filter(dump.units.get, tree.names):
                assert systemd.unit(name).state == STATES[dump.units[name]["Unit Load State"][0]], f"seed {seed} {name}"
    print(f"{acyclic} trees without a cycle, {cyclic} with one")
    assert cyclic


@pytest.mark.parametrize("required", ["absent.service", "masked.service", "fine.service"])
def test_a_requirement_that_cannot_be_met(required):
    tree = UnitTree(0)
    files = {path: text for path, text in tree.files.items() if re.fullmatch(rf"{USR}/[a-z-]+\.target", path)}
    service = "[Service]\nExecStart=/bin/true\n"
    files |= {f"{ETC}/{name}.service": service for name in ("fine", "wanted")} | {f"{ETC}/masked.service": ""}
    files[f"{ETC}/a.service"] = f"[Unit]\nRequires={required}\nWants=wanted.service\n{service}"
    links = {f"{USR}/default.target": "multi-user.target", f"{ETC}/multi-user.target.wants/a.service": "../a.service"}
    with oracle.laid(files, links) as root:
        assert set(oracle.model(root).boot.jobs) == oracle.dump(root).jobs
        assert bool(oracle.model(root).graph.unmet("a.service")) == (not oracle.dump(root, "a.service").jobs)


def jumble(chooser, pieces, most):
    return "".join(chooser.choices(pieces, k=chooser.randint(1, most)))


def test_commands_and_environment_lines():
    chooser = random.Random(1)
    pieces = [
        *"  \"'ab#;$",
        "--x=1",
        "A=",
        " B=",
        "\\\n",
        "\\ ",
        "\\\\",
        "\\x41",
        "\\q",
        "%%",
        "%n",
        "%4",
        "%,",
        " ; ",
        "\\;",
    ]
    files = {}
    for number in range(TREES * 8):
        program = chooser.choice(["/bin/x"] * 4 + ["-/bin/x", "@/bin/x", "x", "bin/x", '"/bin/x"', "+-/bin/x"])
        lines = f"Environment=A={jumble(chooser, pieces, 6)}\n\nExecStart={program} {jumble(chooser, pieces, 6)}\n\n"
        kind = chooser.choice(["simple", "oneshot"])
        if chooser.random() < 0.3:
            files[f"{ETC}/u{number}.service.d/a.conf"] = f"[Service]\n{chooser.choice(['', 'ExecStart='])}\n{lines}"
            lines = "ExecStart=/bin/first\n"
        files[f"{ETC}/u{number}.service"] = f"[Service]\nType={kind}\n{lines}"
    names = [f"u{number}.service" for number in range(TREES * 8)]
    files[f"{ETC}/default.target"] = "[Unit]\nAllowIsolate=yes\n" + "".join(f"After={name}\n" for name in names)
    with oracle.laid(files) as root:
        dump, systemd = oracle.dump(root), oracle.model(root)
        for name in names:
            real, unit = dump.units[name], systemd.unit(name)
            text = "".join(file.text for file in unit.files)
            assert unit.state == STATES[real["Unit Load State"][0]], text
            if unit.state == "loaded":
                variables = systemd.environment(name).variables.values()
                if not any(variable.value.opaque for variable in variables):
                    assert {f"{one.name}={one.text}" for one in variables} == set(real["Environment"]), text
                words = [[one.value.span.text for one in command.arguments] for command in unit.commands("ExecStart")]
                assert words == [shlex.split(line.replace("\\$", "$"))[1:] for line in real["ExecStart"]], text


def test_environment_files(tmp_path):
    chooser = random.Random(2)
    pieces = [*"  \"\"''\\\\ab#;$=\n\n\t", "\nA=", "\nB=", "\r\n", "\\\n", "\nexport C=", "--x"]
    for number in range(TREES * 20):
        text = chooser.choice(["A=", "", "\ufeffA="]) + jumble(chooser, pieces, 12)
        (tmp_path / str(number)).write_bytes(text.encode())
        parsed = env_file.parse(File("/env", text.encode()), comments_continue=oracle.version() < 254)
        found = {one.name: one.value.text for one in parsed.assignments if one.is_valid}
        real = dict(one.split("=", 1) for one in oracle.environment_file(tmp_path / str(number)))
        assert found == {name: value for name, value in real.items() if re.fullmatch(env_file.NAME, name)}, repr(text)


def test_variables_in_a_command():
    chooser = random.Random(3)
    pieces = ["$A", "${A}", "$B", "${B}", "${NONE}", "$NONE", "$$", "$", "--x=", "${A:-d}", "a", "}"]
    cases = [
        ([jumble(chooser, pieces, 3) for _ in range(3)], {name: jumble(chooser, [*"  \"'\\ab$"], 8) for name in "AB"})
        for _ in range(TREES * 4)
    ]
    files = {}
    for number, (words, values) in enumerate(cases):
        files[f"env/{number}"] = "".join(f"{name}={env_file.quote(value)}\n" for name, value in values.items())
        files[f"{ETC}/u{number}.service"] = f"[Service]\nEnvironmentFile=/env/{number}\nExecStart=/x {' '.join(words)}"
    with oracle.laid(files) as root:
        systemd = oracle.model(root)
        for number, (words, _) in enumerate(cases):
            real = oracle.expanded(words, oracle.environment_file(root / f"env/{number}"))
            assert [word.text for word in systemd.launch(f"u{number}.service").words] == real, cases[number]
