"""`nodelint install-units` on Windows, where scheduled tasks stand for the units."""

from __future__ import annotations

import html
import re
import sys
from collections.abc import Sequence

from nodelint.core.data import shipped
from nodelint.core.edits import Edit, WriteFile
from nodelint.core.errors import NodelintError
from nodelint.core.records import NamedTuple
from nodelint.models.node import Node
from nodelint.roots import registry_files, scheduled_tasks

# Never the running program: it may lie where a user can write, and the tasks run as SYSTEM.
USUAL_PROGRAM = r"C:\Program Files\nodelint\nodelint.exe"
_TEXTFILE_DIR = r"%ProgramFiles%\windows_exporter\textfile_inputs"


class _Task(NamedTuple):
    description: str
    line: str  # for cmd
    limit: str
    repetition: str = ""


_TASKS = {
    # No task can be ordered before a service, so this one restarts what it has fixed.
    "fix": _Task(
        "Applies nodelint's safe fixes at start-up.",
        '"{program}" fix --apply --skip-undone --restart --restart-timeout 120 --fail-on never',
        "PT20M",
    ),
    "metrics": _Task(
        "Writes nodelint's findings as Prometheus metrics.",
        rf'mkdir "{_TEXTFILE_DIR}" 2>nul & "{{program}}" check --format prometheus'
        rf' --output "{_TEXTFILE_DIR}\nodelint.prom" --fail-on never',
        "PT2M",
        "<Repetition><Interval>PT5M</Interval></Repetition>",
    ),
}


def task_edits(node: Node, kinds: Sequence[str], program: str) -> list[Edit]:
    if sys.platform != "win32" or not node.base.is_folder(registry_files.ROOT):
        raise NodelintError("a scheduled task can be installed only on the Windows host itself, with no --root")
    if not re.fullmatch(r"[A-Za-z]:\\[\w\\ .+@-]+", program, re.ASCII):
        raise NodelintError(f"a task cannot run {program}", "give --program an absolute path of plain characters")
    return [edit for kind in kinds for edit in _edits(node, f"nodelint-{kind}", _TASKS[kind], program)]


def _edits(node: Node, name: str, task: _Task, program: str) -> list[Edit]:
    path, data = f"{scheduled_tasks.FOLDER}/{name}.xml", _definition(name, task, program)
    old, is_registered = node.base.read(path), scheduled_tasks.is_registered(name)
    if is_registered and not old:
        raise NodelintError(f"the task {name} is not nodelint's own", "delete it first")
    if old and old.data == data and not is_registered:
        raise NodelintError(f"the task {name} was deleted by hand", f"to install it again, delete {old.name} too")
    return [] if old and old.data == data else [WriteFile(path, data)]


def _definition(name: str, task: _Task, program: str) -> bytes:
    line = rf'{task.line.format(program=program)} >"%SystemRoot%\Logs\{name}.log" 2>&1'
    fields = task._replace(line=html.escape(line, quote=False))._asdict()
    return shipped("systemd", "nodelint-task.xml").decode().format(**fields).encode("utf-16")
