"""A fix as a unified diff."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import unified_diff

from nodelint.core import limits
from nodelint.core.masking import mask, secrets_in
from nodelint.core.source import File
from nodelint.host.disk import Entry
from nodelint.host.tree import Changes, Tree
from nodelint.reports.terminal import Paint, printable

_STYLES = {"+": "new", "-": "old", "@": "frame"}


def render(tree: Tree, changes: Changes, paint: Paint) -> str:
    return "".join(line for path in sorted(changes) for line in _file_lines(tree, path, changes[path], paint))


def _file_lines(tree: Tree, path: str, after: Entry | None, paint: Paint) -> Iterator[str]:
    before = tree.entry(path, follow=False)
    old = tree.read(path, limits.REGISTRY_SIZE) if before and before.kind == "file" else None
    new = after.file if after else None
    name = printable(next((file.name for file in (old, new) if file), tree.display(path)), ascii_only=False)
    if remark := _remark(before, after, old, new):
        yield paint("bold", f"# {name}: {remark}") + "\n"
    if any(file and "\0" in file.text for file in (old, new)):
        return
    hunks = list(unified_diff(_lines(old), _lines(new)))[2:]
    if hunks:
        yield paint("bold", f"--- {name if old else '/dev/null'}\n+++ {name if new else '/dev/null'}") + "\n"
    secrets = secrets_in("".join([*_lines(old), "\n", *_lines(new)])) if hunks else []
    for line in hunks:
        text = line.removesuffix("\n").removesuffix("\r")
        # `patch` needs the carriage returns; a terminal must not get them.
        end = "\r\n" if line.endswith("\r\n") and not paint.is_terminal else "\n"
        shown = printable(text[:1] + mask(text[1:], secrets), ascii_only=False)
        yield (paint(_STYLES[line[0]], shown) if line[0] in _STYLES else shown) + end
        if not line.endswith("\n"):
            yield "\\ No newline at end of file\n"


def _remark(before: Entry | None, after: Entry | None, old: File | None, new: File | None) -> str:
    """What lines of text cannot show."""
    if after is None:
        return "removed" if before else ""
    if after.kind != "file":
        return f"a link to {printable(after.target)}" if after.kind == "link" else "a new folder"
    if old and new and old.mark != new.mark:
        return f"now {new.encoding.upper()} {'with a' if new.mark else 'without a'} byte order mark"
    return "binary content changes" if new and "\0" in new.text else ""


def _lines(file: File | None) -> list[str]:
    text = file.text if file else ""
    if text.startswith(("Windows Registry Editor", "REGEDIT4")):
        from nodelint.formats import reg

        text = reg.readable(text)  # Hex would hide the change from a person, and a password from the mask.
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + [last] * bool(last)
