"""Keys of the kubelet's files that have no effect, and what each was most likely meant to be."""

from __future__ import annotations

from collections.abc import Iterator

from nodelint.core.items import Item, Member
from nodelint.core.names import nearest, squash
from nodelint.core.records import NamedTuple
from nodelint.formats.decode import Path, UnknownKey
from nodelint.models.kubelet.documents import Document
from nodelint.models.kubelet.loaded import LoadedKubelet
from nodelint.models.kubelet.tables import Tables


class IgnoredKey(NamedTuple):
    document: Document
    path: Path  # of the mapping that holds it
    member: Member
    why: str
    meant: Path | None = None  # its own path where it belongs in the main file

    @property
    def field(self) -> str:
        return ".".join((*self.path, self.member.key))


def ignored_keys(kubelet: LoadedKubelet) -> Iterator[IgnoredKey]:
    files, tables = kubelet.config_files, kubelet.tables
    refused = {problem.subject for problem in files.problems if problem.kind == "config"}
    for document in (one for one in files.documents if one.file.name not in refused):
        is_drop_in = document is not files.main
        for unknown in document.decoder.unknown:
            # An unknown field is a common place for an anchor.
            if not unknown.member.value.shared and not (is_drop_in and _applies_anyway(kubelet, unknown)):
                yield IgnoredKey(document, unknown.path, unknown.member, *_explain(tables, unknown))
        for member in document.root.members if is_drop_in and not tables.has("drop-ins-get-defaults-again") else ():
            if "go_name" in tables.fields.get(member.key, {}):
                why = f"kubelet {tables.release} reads it only from the main file"
                yield IgnoredKey(document, (), member, why, (member.key,))


def _applies_anyway(kubelet: LoadedKubelet, unknown: UnknownKey) -> bool:
    """Drop-ins are decoded in any letter case, and up to 1.31 under Go's names."""
    written = {item.span for item in _walk(unknown.member.value)}
    return any(item.span in written for value in kubelet.config.from_files.values() for item in _walk(value))


def _walk(item: Item) -> Iterator[Item]:
    """An item, what it overrode, and what is in it."""
    earlier: Item | None = item
    while earlier:
        yield earlier
        earlier = earlier.overrode
    for inner in (*item.items, *(member.value for member in item.members)):
        yield from _walk(inner)


def _explain(tables: Tables, unknown: UnknownKey) -> tuple[str, Path | None]:
    path, key = unknown.path, unknown.member.key
    if added := tables.added_in("fields", ".".join((*path, key))):
        return f"that field comes only with {added}", None
    if key != key.strip():
        return "it is indented with no-break spaces, which YAML takes as part of the name", None
    by_letters = {squash(field): (*path, field) for field in unknown.fields}
    if squash(key) in by_letters:
        return f"the field is spelled {by_letters[squash(key)][-1]}", by_letters[squash(key)]
    flag = next((name for name in tables.flags if squash(name) == squash(key)), None)
    elsewhere = [field for field in tables.leaves if key in (field, field.rpartition(".")[2])]
    if flag and not elsewhere and "field" not in tables.flags[flag]:
        return f"that can be set only with the flag --{flag}", None
    if flag or len(elsewhere) == 1:
        field = elsewhere[0] if len(elsewhere) == 1 else tables.flags[flag or ""].get("field", "")
        if field in tables.leaves:
            return f"the field for that is {field}{'' if '.' in field else ', at the top level'}", tuple(
                field.split(".")
            )
    guess = nearest(key, unknown.fields)
    return (f"it is not a field; the nearest is {guess}", (*path, guess)) if guess else ("it is not a field", None)
