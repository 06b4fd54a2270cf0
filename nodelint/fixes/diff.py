"""A fix as a unified diff."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core import limits
from nodelint.core.items import ParseError
from nodelint.core.masking import mask, secrets_in
from nodelint.core.printable import printable
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source
from nodelint.fixes import hunks
from nodelint.fixes.harmless import is_harmless
from nodelint.formats import reg
from nodelint.formats.wrapping import unwrap
from nodelint.roots.root import Entry
from nodelint.roots.tree import Changes, Tree


class DiffLine(NamedTuple):
    """Masked and printable."""

    kind: str  # header, hunk, added, removed or context
    text: str
    end: str = "\n"  # `patch` needs a file's carriage returns


_KINDS = {"+": "added", "-": "removed", "@": "hunk", " ": "context"}


def diff_lines(tree: Tree, changes: Changes) -> list[DiffLine]:
    return [line for path in sorted(changes) for line in _file_lines(tree, path, changes[path])]


def _file_lines(tree: Tree, path: str, after: Entry | None) -> Iterator[DiffLine]:
    before = tree.entry(path, follow=False)
    old = tree.read(path, limits.REGISTRY_SIZE) if before and before.kind == "file" else None
    new = after.file if after else None
    name = printable(next((file.name for file in (old, new) if file), tree.display(path)), ascii_only=False)
    if remark := _remark(before, after, old, new):
        yield DiffLine("header", f"# {name}: {remark}")
    (old_text, new_text), is_decoded = _readable(old, new)
    if is_decoded:
        yield DiffLine("header", f"# {name}: shown decoded; the file keeps its encoding")
    if "\0" in old_text + new_text:
        yield DiffLine("header", f"# {name}: binary content changes")
        return
    secrets = secrets_in(old_text) + secrets_in(new_text)

    def may_show(line: str) -> bool:
        text = _without_end(line)
        return is_harmless(text) and mask(text, secrets) == text

    lines = list(hunks.unified(_lines(old_text), _lines(new_text), may_show))
    texts = [line[0] + mask(_without_end(line[1:]), secrets * (line[0] != "@")) for line in lines]
    if texts != [_without_end(line) for line in lines]:
        yield DiffLine("header", f"# {name}: a changed line is masked, so `patch` cannot make this change")
    if lines:
        yield DiffLine("header", f"--- {name if old else '/dev/null'}")
        yield DiffLine("header", f"+++ {name if new else '/dev/null'}")
    for line, text in zip(lines, texts):
        yield DiffLine(_KINDS[line[0]], printable(text, ascii_only=False), "\r\n" if line.endswith("\r\n") else "\n")
        if not line.endswith("\n"):
            yield DiffLine("context", "\\ No newline at end of file")


def _remark(before: Entry | None, after: Entry | None, old: File | None, new: File | None) -> str:
    """What lines of text cannot show."""
    if after is None:
        return "removed" if before else ""
    if after.kind != "file":
        return f"a link to {printable(after.target)}" if after.kind == "link" else "a new folder"
    if old and new and old.mark != new.mark:
        return f"now {new.encoding.upper()} {'with a' if new.mark else 'without a'} byte order mark"
    return ""


def _readable(old: File | None, new: File | None) -> tuple[list[str], bool]:
    """Both texts, and whether they were decoded. Hex or base64 would hide the change, and a password from the mask."""
    plain = [file.text if file else "" for file in (old, new)]
    if any(text.startswith(("Windows Registry Editor", "REGEDIT4")) for text in plain):
        texts = [reg.readable(text) for text in plain]
    else:
        texts = [_unwrapped(text, other) for text, other in (plain, plain[::-1])]
    return texts, texts != plain


def _unwrapped(text: str, other: str) -> str:
    """A file that is base64 or gzip as a whole; else with each run of base64 decoded that `other` does not share."""

    def decoded(written: str) -> str:
        try:
            inner = unwrap(Source(written)).text if other and written not in other else written
        except ParseError:
            return written
        return inner if "\n" in inner and "\0" not in inner else written

    whole = decoded(text)
    return whole if whole != text else re.sub(r"[A-Za-z0-9+/]{120,}=*", lambda run: decoded(run[0]), text)


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + [last] * bool(last)


def _without_end(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")
