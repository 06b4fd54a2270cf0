"""What a fix's edits change in one file, in meaning."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from nodelint.core.edits import Edit, Splice, WriteFile
from nodelint.core.errors import Unwritable
from nodelint.core.items import Item, ParseError
from nodelint.core.layers import Predicted
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source
from nodelint.formats import toml, toml_edit, yaml, yaml_edit
from nodelint.formats.toml_syntax import DEVIATIONS
from nodelint.roots.tree import Tree

Path = tuple[str, ...]
REMOVED = object()
_YAML_SUFFIXES = (".yaml", ".yml", ".json", "-nodeadm.conf", "-defaults.conf")


class KeyChange(NamedTuple):
    path: Path
    value: Any  # or REMOVED

    def holds_in(self, document: Item) -> bool:
        item = document.get(*self.path)
        return item is None if self.value is REMOVED else item is not None and _same(item.plain(), self.value)


class Rewrite:
    def __init__(self, file: File, splices: list[Splice], edits: list[Edit] | None = None) -> None:
        self.file = file
        self.path = file.path
        self.is_predicted = isinstance(file, Predicted)
        self.splices = splices
        self.edits: list[Edit] = edits or list(splices)
        self.after = Source(file.spliced(splices))

    @classmethod
    def of_whole(cls, tree: Tree, edit: WriteFile) -> Rewrite:
        file = tree.read(edit.path) or File(edit.path, b"")
        return cls(file, [Splice(file.span(), File(edit.path, edit.data).text)], [edit])

    @property
    def is_toml(self) -> bool:
        return self.path.endswith((".toml", ".part"))

    @cached_property
    def changes(self) -> list[KeyChange] | None:
        """None for a file of another format, or one that did not parse."""
        if not self.is_toml and not self.path.endswith(_YAML_SUFFIXES):
            return None
        try:
            old, new = (
                toml.parse(one, DEVIATIONS) if self.is_toml else yaml.parse(one) for one in (self.file, self.after)
            )
        except ParseError:
            return None
        before, after = old.plain() or {}, new.plain() or {}
        return list(differences(before, after)) if isinstance(before, dict) and isinstance(after, dict) else None

    @property
    def snippet(self) -> str:
        """The change as a person would copy it."""
        if self.changes:
            return describe(self.changes, self.is_toml)
        old, new = self.file.text.splitlines(), self.after.text.splitlines()
        gone, added = set(old) - set(new), set(new) - set(old)
        return "\n".join(
            [*(f"- {line}" for line in old if line in gone), *(f"+ {line}" for line in new if line in added)]
        )

    def repeated_in(self, source: Source) -> list[Edit]:
        """The same change to another TOML file. Raises Unwritable."""
        if source.text == self.file.text:
            return [Splice(source.span(span.start, span.end), text) for span, text in self.splices]
        if self.changes is None:
            raise Unwritable("the two files differ")
        return edit_toml(source, self.changes)


def differences(old: dict[str, Any], new: dict[str, Any], above: Path = ()) -> Iterator[KeyChange]:
    yield from (KeyChange((*above, key), REMOVED) for key in old if key not in new)
    for key, value in new.items():
        before = old.get(key, REMOVED)
        if isinstance(value, dict) and (isinstance(before, dict) or (value and before is REMOVED)):
            yield from differences(before if isinstance(before, dict) else {}, value, (*above, key))
        elif not _same(before, value):
            yield KeyChange((*above, key), value)


def nested(changes: Iterable[KeyChange]) -> dict[str, Any]:
    """The values that the changes set, as a document."""
    document: dict[str, Any] = {}
    for path, value in (change for change in changes if change.value is not REMOVED):
        inner = document
        for key in path[:-1]:
            inner = inner.setdefault(key, {})
        inner[path[-1]] = value
    return document


def describe(changes: list[KeyChange], is_toml: bool) -> str:
    values = nested(changes)
    removals = "".join(f"# remove {toml.dotted(path)}\n" for path, value in changes if value is REMOVED)
    return (removals + ((toml_edit.dump if is_toml else yaml_edit.dump)(values) if values else "")).rstrip("\n")


def edit_toml(source: Source, changes: list[KeyChange]) -> list[Edit]:
    """A key that only moves takes its comments along. Raises Unwritable."""
    try:
        editor = toml_edit.Editor(source)
        waiting = [change for change in changes if not change.holds_in(editor.document.root)]
        for path, _ in (change for change in waiting if change.value is REMOVED):
            item = editor.get(path)
            moves = (one for one in waiting if item and _same(one.value, item.plain()) and not editor.get(one.path))
            if move := next(moves, None):
                editor.move(path, move.path)
            else:
                editor.remove(path)
        for change in waiting:
            if change.value is not REMOVED and not change.holds_in(editor.document.root):
                editor.set(*change)
    except ParseError as error:
        raise Unwritable(f"{source.name} is not TOML") from error
    return editor.edits()


def edit_yaml(root: Item, changes: list[KeyChange], added: list[KeyChange]) -> list[Edit]:
    """Changes values that the mapping has. A key whose value is among `added` is renamed, and taken off that list."""
    edits: list[Edit] = []
    for path, value in changes:
        parent = root.get(*path[:-1]) or root
        members = [member for member in parent.members if member.key == path[-1]]
        renamed = next((one for one in added if one == ((*path[:-1], one.path[-1]), parent.value(path[-1]))), None)
        if value is not REMOVED:
            edits += yaml_edit.set_value(root, path, value)
        elif renamed and len(members) == 1:
            added.remove(renamed)
            edits += yaml_edit.rename(members[0], renamed.path[-1])
        else:
            edits += yaml_edit.remove(parent, *members)
    return edits


def _same(one: Any, other: Any) -> bool:
    """In Python, 1 equals true."""
    return type(one) is type(other) and bool(one == other)
