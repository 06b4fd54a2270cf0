"""The configs that a script saves: their text, and an encoding that their reader refuses."""

from __future__ import annotations

import ntpath
import re
from collections.abc import Iterator, Mapping, Sequence

from nodelint.core.data import table
from nodelint.core.layers import Predicted
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats import traced
from nodelint.formats.powershell.state import Save

# By Windows PowerShell's name for each.
_MARKED = {"unicode": "UTF-16", "bigendianunicode": "UTF-16", "utf32": "UTF-32", "utf8": "UTF-8 with a byte order mark"}


class Misencoded(NamedTuple):
    name: str
    reader: str
    encoding: str
    span: Span
    has_only_a_mark: bool


def misencoded(saves: Sequence[Save]) -> Iterator[Misencoded]:
    """The last save of a file counts. One to an unknown path may be of any file."""
    last: dict[str, Save] = {}
    for save in saves:
        name = ntpath.basename(save.path).lower()
        if name == traced.HOLE:
            last.clear()
        if save.encoding in _MARKED or not save.appends:
            last[name] = save
    for name, save in last.items():
        readers = table("windows/facts")["plain_utf8_readers"].items()
        reader = next((one for one, pattern in readers if re.search(pattern, save.path[-260:].lower())), None)
        if reader and save.encoding in _MARKED:
            yield Misencoded(name, reader, _MARKED[save.encoding], save.span, save.encoding == "utf8")


def predicted(written: Mapping[str, Span]) -> Iterator[Predicted]:
    """Those whose structure is known: what is not known of them is only a value, on a line with its key."""
    for key, text in written.items():
        path = key.removeprefix("file:").replace("\\", "/")
        is_in_doubt = traced.MAYBE in text.text or re.search(rf"(?m)^[^:=\n]*{traced.HOLE}", text.text)
        if re.fullmatch(r"/.*\.(ya?ml|toml|json|conf|conflist)", path) and text.text.strip() and not is_in_doubt:
            yield Predicted(path, traced.filled(text, lambda origin: UNKNOWN_TEXT))
