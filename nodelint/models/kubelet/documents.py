"""One of the kubelet's files, as its Go libraries parse and decode it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from nodelint.core.items import Item, Member, merge
from nodelint.core.source import File, Span
from nodelint.core.values import spell
from nodelint.formats import go_values, yaml
from nodelint.formats.decode import Decoder, Path, RepeatedKey, Type, WrongType

HEADER = {"apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration"}


class KubernetesDecoder(Decoder):
    """Adds the types that decode themselves. Durations come out as Go prints them."""

    def __init__(self, merges_repeats: bool = False) -> None:
        super().__init__()
        self._merges_repeats = merges_repeats

    def decode(self, item: Item, expected: Type, path: Path = ()) -> Item | None:
        # Unlike any other field, a duration that is no pointer is handed the null, and fails on it.
        if item.kind == "null" and expected == "duration":
            self.wrong.append(WrongType(path, item, expected))
            return None
        return super().decode(item, expected, path)

    def repeat(self, earlier: Item, later: Item) -> Item:
        return merge(earlier, later) if self._merges_repeats else later.replace(overrode=earlier)

    def convert(self, item: Item, scalar_type: str) -> Item | None:
        if scalar_type.startswith("duration"):
            is_count = item.kind == "integer" and scalar_type == "duration-or-int"
            nanoseconds = (
                item.scalar if is_count else go_values.duration(item.scalar) if item.kind == "string" else None
            )
            return None if nanoseconds is None else _as_string(item, go_values.format_duration(nanoseconds))
        if scalar_type == "quantity":
            text = spell(item.scalar) if item.kind in ("integer", "float", "string") else ""
            return None if go_values.quantity(text) is None else _as_string(item, text)
        return super().convert(item, "string" if scalar_type == "time" else scalar_type)


def _as_string(item: Item, text: str) -> Item:
    return item.replace(kind="string", scalar=text)


class AnyCaseDecoder(KubernetesDecoder):
    """Go's own JSON decoder, which reads the merged drop-ins: it takes keys in any letter case, in byte order."""

    def __init__(self, go_names: Mapping[str, str]) -> None:
        super().__init__(merges_repeats=True)
        self._go_names = go_names

    def field_of(self, key: str, fields: Mapping[str, Type]) -> str | None:
        if key in fields and key not in self._go_names:
            return key
        return next((field for field in fields if self._go_names.get(field, field).lower() == key.lower()), None)

    def pick(self, field: str, members: list[Member]) -> list[Member]:
        return sorted(members, key=lambda member: member.key)


class Document:
    """`root` is the file as it is written, and null where it has a `syntax_error`."""

    def __init__(self, file: File, schema: Type) -> None:
        self.file = file
        self.root, self.syntax_error = yaml.parse_config(file)
        self.decoder = KubernetesDecoder(merges_repeats=self.is_json)
        self.decoded = self.decoder.decode(self.root, schema) if self.root.kind == "mapping" else None

    @property
    def is_json(self) -> bool:
        """Behind a byte order mark even JSON goes to the YAML parser."""
        return yaml.is_json(self.file) and not self.file.mark

    @property
    def further_document(self) -> Span | None:
        return yaml.further_document(self.file, self.root) if self.decoded and not self.is_json else None

    def header(self, key: str, any_case: bool) -> Item | None:
        found = (
            one
            for one in reversed(self.root.members)
            if one.key == key or (any_case and one.key.lower() == key.lower())
        )
        return next((member.value for member in found if member.value.scalar not in (None, "")), None)

    def repeats(self) -> Iterator[RepeatedKey]:
        """Every key that is written twice, in unknown fields too."""
        waiting: list[tuple[Path, Item]] = [((), self.root)]
        while waiting:
            path, item = waiting.pop()
            seen: dict[str, Member] = {}
            for member in item.members:
                if member.key in seen:
                    yield RepeatedKey((*path, member.key), seen[member.key], member)
                seen[member.key] = member
            waiting += [((*path, member.key), member.value) for member in item.members]
            waiting += [((*path, str(index)), inner) for index, inner in enumerate(item.items)]

    def written(self, path: Sequence[str]) -> Item | None:
        """The item at a decoder's path, in which a list's index is a component too."""
        item: Item | None = self.root
        for key in path:
            if item is not None:
                is_index = item.kind == "list" and key.isdigit() and int(key) < len(item.items)
                item = item.items[int(key)] if is_index else item.get(key)
        return item
