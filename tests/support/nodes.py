"""A node in a temporary folder, and the command run on it as a user would run it."""

import io
import json
import os
import shutil
import tempfile
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from nodelint.api import planning
from nodelint.api.targets import open_node
from nodelint.cli import main as cli
from nodelint.cli.options import request_of
from nodelint.fixes.plan import plan
from nodelint.fixes.proof import effect_between, undeclared
from nodelint.fixes.state import state_of
from tests.support import cases
from tests.support.reuse import reused_files

STATE_FOLDERS = ("var/lib/nodelint", "ProgramData/nodelint")

_parser = cache(cli.build_parser)


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@contextmanager
def _debugging():
    """`mock.patch.dict` would write the whole environment anew after each command."""
    was_set = "NODELINT_DEBUG" in os.environ
    os.environ["NODELINT_DEBUG"] = "1"
    try:
        yield
    finally:
        if not was_set:
            del os.environ["NODELINT_DEBUG"]


def nodelint(*words, stdin=b""):
    """Runs the command in this process. A crash is raised, where a user would get one line."""
    out, err = io.StringIO(), io.StringIO()
    stream = io.TextIOWrapper(io.BytesIO(stdin))
    with redirect_stdout(out), redirect_stderr(err), mock.patch("sys.stdin", stream), _debugging(), reused_files():
        try:
            with mock.patch.object(cli, "build_parser", _parser):
                status = cli.main([str(word) for word in words])
        except SystemExit as refusal:
            status = refusal.code
    return Run(status, out.getvalue(), err.getvalue())


class Findings(list):
    """The findings of the JSON report."""

    @property
    def rules(self):
        return {finding["rule"] for finding in self}

    @property
    def loud(self):
        return Findings(finding for finding in self if finding["severity"] != "info")

    def of(self, rule):
        return Findings(finding for finding in self if finding["rule"] == rule)

    def one(self, rule):
        found = self.of(rule)
        assert len(found) == 1, f"{len(found)} findings of {rule} in {[(f['rule'], f['message']) for f in self]}"
        return found[0]


def _files_below(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() or entry.is_file():
                yield entry
            elif entry.is_dir():
                yield from _files_below(entry.path)


def _content(entry):
    if entry.is_symlink():
        return os.readlink(entry)
    with open(entry, "rb", buffering=0) as file:
        return file.read()


class LaidNode:
    """Keyword options such as `kubelet="1.34"` or `cgroup="v1"` go to the command line."""

    def __init__(self, root, stack):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self.arguments = cases.lay_out(stack, root)

    def path(self, path):
        return self.root / path.lstrip("/")

    def read(self, path):
        return self.path(path).read_bytes().decode()

    def write(self, path, content):
        place = cases.clear(self.root, path)
        place.write_bytes(content if isinstance(content, bytes) else content.encode())
        return place

    def append(self, path, text):
        self.write(path, self.read(path) + text)

    def replace(self, path, old, new):
        assert self.read(path).count(old) == 1, f"{old!r} must stand once in {path}"
        self.write(path, self.read(path).replace(old, new))

    def remove(self, path):
        cases.clear(self.root, path)

    def link(self, path, target):
        cases.clear(self.root, path).symlink_to(target)

    def add_program(self, path):
        cases.add_program(self.root, path)

    def forget_versions(self):
        self.arguments = [word for word in self.arguments if "-version=" not in word]

    def words(self, *extra, **options):
        names = {"containerd": "containerd-version", "kubelet": "kubelet-version"}
        given = [f"--{names.get(name, name).replace('_', '-')}={value}" for name, value in options.items()]
        return [*self.arguments, *given, *map(str, extra)]

    def run(self, command, *extra, **options):
        """`command` may be two words, as in "show kubelet"."""
        if command == "undo":
            return nodelint("undo", "--root", self.root, *extra)
        return nodelint(*command.split(), *self.words(*extra, **options))

    def check(self, *extra, **options):
        return Findings(self.run("check", *extra, format="json", **options).json["findings"])

    def show(self, subject, *extra, **options):
        return self.run(f"show {subject}", *extra, format="json", **options).json

    def model(self, *extra, **options):
        """The Node itself, for a test of a model."""
        return open_node(request_of(_parser("check").parse_args(["check", *self.words(*extra, **options)])))

    def snapshot(self):
        """Every file and link with its mode, less the journal."""
        files = {entry.path.removeprefix(f"{self.root}/"): entry for entry in _files_below(self.root)}
        return {
            name: (entry.stat(follow_symlinks=False).st_mode, _content(entry))
            for name, entry in files.items()
            if not name.startswith(STATE_FOLDERS)
        }

    def assert_fixes(self, rule, *extra, safe=True, changed_lines=None, **options):
        """Holds a rule's fix to every promise, and leaves the node fixed. An unsafe fix must need --unsafe."""
        before = self.check(*extra, **options).of(rule)
        assert before, f"{rule} is not found"
        offered = {(finding["fix"] or {}).get("safety") for finding in before}
        assert offered == {"safe" if safe else "unsafe"}, [(f["message"], f["fix"], f["hint"]) for f in before]
        words = self.words(*extra, f"--select={rule}", *([] if safe else ["--unsafe"]), **options)
        diff, left = self.fix_with_every_promise(words)
        assert not left.of(rule)
        if changed_lines is not None:
            lines = [line for line in diff.splitlines() if not line.startswith(("+++ ", "--- "))]
            assert max(sum(line.startswith(sign) for line in lines) for sign in "+-") == changed_lines, diff

    @contextmanager
    def only_the_declared_effect(self, unsafe):
        """Around `fix_with_every_promise`: what its second run reads from disk differs as announced and declared."""
        seen = []

        def watched_plan(*arguments):
            planned = plan(*arguments)
            # Taken before anything is written, since a node reads a file only when it is asked about it.
            seen.append((planned, planned.effect, state_of(planned.before.candidates[0])))
            return planned

        with mock.patch.object(planning, "plan", watched_plan):
            yield
        # Each run plans once for each node, and this is about the first node.
        (planned, announced, old), (again, _, _) = seen[0], seen[len(seen) // 2]
        node, fixes = planned.before.candidates[0], [finding.fix for finding in planned.fixed]
        on_disk = again.before.candidates[0]
        if on_disk.options.releases != node.options.releases:
            on_disk = on_disk.assuming(node.options.releases)
        assert effect_between(node, on_disk, fixes) == announced
        if all(fix.changes is not None for fix in fixes):
            assert undeclared(old.changes(state_of(on_disk)), fixes) == []
        else:
            assert unsafe, "a fix that declares nothing was taken as safe"

    def fix_with_every_promise(self, words):
        """Modes stay, a second run changes nothing, and undo restores every byte. Gives the diff, and what is left."""
        original = self.snapshot()
        applied = nodelint("fix", *words, "--apply", "--format=json").json
        fixed = self.snapshot()
        assert all(fixed[name][0] == original[name][0] for name in fixed.keys() & original.keys())
        if applied["journal"]:
            with tempfile.TemporaryDirectory() as folder:
                copy = LaidNode(Path(shutil.copytree(self.root, folder, symlinks=True, dirs_exist_ok=True)), [])
                assert copy.run("undo").status == 0
                assert copy.snapshot() == original
        again = nodelint("fix", *words, "--apply", "--format=json").json
        assert self.snapshot() == fixed
        return applied["diff"], Findings(again["findings"])
