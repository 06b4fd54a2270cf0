"""The manual's commands run, its output is real, and its links lead somewhere."""

import glob
import gzip
import re
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support import cases, packing
from tests.support.nodes import nodelint

PROJECT = Path(__file__).resolve().parents[1]
EXAMPLE = PROJECT / "examples/founding-incident"
PAGES = {path: path.read_text(encoding="utf-8") for path in [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))]}
BLOCKS = [block for text in PAGES.values() for block in re.findall(r"(?s)```(\w+)\n(.*?)```", text)]
IN_PROSE = [
    " ".join(code.split())
    for text in PAGES.values()
    for code in re.findall(r"`([^`]+)`", re.sub(r"(?s)```.*?```", "", text))
]
LINES = [*(line for language, block in BLOCKS if language == "sh" for line in block.splitlines()), *IN_PROSE]
COMMANDS = sorted(
    {
        command[1].strip()
        for line in LINES
        for command in re.finditer(r"(?:^|sudo |\| |-- |/bin/)nodelint ([a-z][^#>]*)", line)
    }
)
PLACEHOLDERS = {"DIR": "node", "FILE": "user-data", "FORMAT": "sarif", "RULE": "config-write-race"}
USER_DATA = cases.layers("systemd/ok-nodeconfig-split-over-parts")[-1]["files"]["/user-data"]
POD = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: web}]}\n"
KUBEADM = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\nkubernetesVersion: v1.33.1\n"
SERVICES = rb"""Windows Registry Editor Version 5.00

[HKEY_LOCAL_MACHINE\SYSTEM\CurrentControlSet\Services\kubelet]
"ImagePath"="kubelet.exe --windows-service"
"""
LOG = b"Pod sandbox changed, it will be killed and re-created.\n"
BUNDLES = ("eks_node.tar.gz", "sosreport-node.tar.xz")
BUNDLE = {path: text.encode() for path, text in cases.layers("bundles/eks-al2-healthy")[-1]["files"].items()}


@pytest.fixture(scope="module")
def example_report():
    return nodelint("check", "--root", EXAMPLE, "--format=json").out.encode()


@pytest.fixture
def workplace(tmp_path, monkeypatch, example_report):
    """A folder with the example as `node`, and a file for each name that the manual uses."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(EXAMPLE, "node", symlinks=True)
    files = dict.fromkeys(["user-data", "user-data.txt", "pools/a/user-data"], USER_DATA.encode())
    files |= dict.fromkeys(["deploy/web.yaml", "runtimeclasses.yaml"], POD.encode())
    files |= dict.fromkeys(["kubeadm.yaml", "clusters/kubeadm.yaml"], KUBEADM.encode())
    files |= {"kubelet.log.gz": gzip.compress(LOG), "services.reg": SERVICES}
    files |= {"nodelint-baseline.json": b'{"nodelint_baseline": 1, "findings": []}'}
    files |= {"reports/a.json": example_report}
    files |= dict.fromkeys(BUNDLES, packing.tar_of(BUNDLE, "gz"))
    for name, content in files.items():
        cases.clear(tmp_path, name).write_bytes(content)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_of_the_manual_runs(workplace, command):
    words = [PLACEHOLDERS.get(word, word) for word in shlex.split(re.sub(r"[\[\]]", "", command))]
    words = [name for word in words for name in sorted(glob.glob(word)) or [word]]
    # Never on this machine: the example stands in for it, and tests/vm has the restarts.
    words = [word for word in words if word not in ("--restart", "--restart-no-block")]
    has_node = any(word in (".", *BUNDLES) or word.endswith("/") for word in words[1:] if not word.startswith("-"))
    words += ["--root=node"] * (words[0] not in ("compare", "generate", "rules", "explain") and not has_node)
    if words == ["diagnose", "--root=node"]:
        words.insert(1, "-")
    if words[0] == "install-units":
        cases.add_program(Path("node"), "/usr/local/bin/nodelint")
    if words[0] == "watch":
        cases.clear(Path("node"), "/sys/fs/cgroup/kubepods.slice/cgroup.controllers").touch()
        cases.clear(Path("node"), "/sys/fs/cgroup/cgroup.controllers").touch()
        words.append("--duration=0.01")
    if words[0] == "undo":
        nodelint("fix", "--apply", "--root=node")
    run = nodelint(*words, stdin=LOG if words[0] == "diagnose" else POD.encode())
    assert run.status in (0, 1), run.err


def test_the_other_commands_name_targets_and_files_that_exist():
    """These take minutes or need a cluster. tests/real, tests/vm and CI run them."""
    commands = "\n".join(line for line in LINES if re.search(r"\b(?:make|python|pytest|packer|podman|kubectl) ", line))
    targets = set(re.findall(r"(?m)^make ([a-z-]+)", commands))
    paths = re.findall(r"\b(?:deploy|tests|scripts)/[\w./-]+", commands)
    paths += [f"{module.replace('.', '/')}.py" for module in re.findall(r"python -m (\S+)", commands)]
    assert targets and paths
    assert targets <= set(re.findall(r"(?m)^([a-z-]+):", (PROJECT / "Makefile").read_text()))
    assert [path for path in paths if not (PROJECT / path).exists()] == []


def test_the_example_settings_load(workplace):
    settings, *_, policy = re.findall(r"(?s)```toml\n(.*?)```", PAGES[PROJECT / "docs/settings.md"])
    Path(".nodelint.toml").write_text(settings)
    Path("site-policies.toml").write_text(policy)
    findings = nodelint("check", "--root=node", "--format=json").json["findings"]
    assert {one["rule"]: one["severity"] for one in findings}["config-write-race"] == "error"


def test_the_readmes_picture_shows_real_output(workplace):
    texts = ElementTree.parse(PROJECT / "docs/check.svg").iterfind(".//{*}text")
    shown = "".join(text.text or "" for text in texts)
    real = "$ nodelint check --root node" + nodelint("check", "--root", "node").out
    assert "".join(shown.split()) == "".join(real.split()), "run `make docs`"


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", PAGES[page]))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page])
    targets = [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]
    assert [path for path, _ in targets if not path.exists()] == []
    anchors = {path: anchors_of(path) for path in {path for path, anchor in targets if anchor}}
    assert [f"{path.name}#{anchor}" for path, anchor in targets if anchor and anchor not in anchors[path]] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if f"docs/{page.name}" not in PAGES[PROJECT / "README.md"]] == ["README.md"]
