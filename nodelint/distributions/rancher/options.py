"""The options of k3s or RKE2: config.yaml and its drop-ins become flags, in front of the command line's own.

Source: https://github.com/k3s-io/k3s/blob/main/pkg/configfilearg/parser.go
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, lru_cache

from nodelint.core.items import Item, Member, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.core.source import File, Span
from nodelint.core.unknown import UNKNOWN_TEXT, may_gain_keys
from nodelint.core.values import spell
from nodelint.core.words import Launch, Word
from nodelint.distributions.rancher import option_table
from nodelint.distributions.rancher.command_line import CommandLine, standing_for
from nodelint.distributions.rancher.option_table import facts, full_name, is_list
from nodelint.distributions.refusal import is_final
from nodelint.formats import go_values, yaml, yaml_edit
from nodelint.models.machine import Machine


class Document(NamedTuple):
    file: File
    root: Item
    error: ParseError | None = None

    @property
    def may_parse_when_filled(self) -> bool:
        """Whether its error is in or just below a line with an unknown value, which may bring line breaks."""
        if self.error is None:
            return False
        source, _, end = self.error.span.lines()
        return UNKNOWN_TEXT in "".join(source.text[:end].rstrip().splitlines()[-2:])

    @property
    def second_document(self) -> Span | None:
        return None if self.error else yaml.further_document(self.file, self.root)


@lru_cache(maxsize=16)
def read(file: File) -> Document:
    """config.yaml and registries.yaml are both one mapping."""
    try:
        root = yaml.parse(file)
    except ParseError as error:
        return Document(file, Item.of(None), error)
    if root.kind in ("mapping", "null") or UNKNOWN_TEXT in str(root.scalar):
        return Document(file, root)
    reason = f"it is a {root.kind}, and must be lines of `key: value`"
    return Document(file, Item.of(None), ParseError(reason, root.span or file.span(0, 0)))


class Options:
    def __init__(self, machine: Machine, command: Launch | None, release: Release) -> None:
        self.machine = machine
        self.program = machine.distribution.name
        self.title = option_table.TITLES[self.program]
        self.release = release
        self.command = command
        self.line = CommandLine(command.words if command else (), self.release.within(facts()["stops_at_any_argument"]))
        self.role = self.line.role

    def has(self, name: str) -> bool:
        """Whether this program has the option, in its role and its release."""
        is_in_release = option_table.is_in_release(facts()["versions"].get(name, ""), self.release)
        return name in option_table.names_of(self.program, self.role) and is_in_release

    @cached_property
    def config_path(self) -> str:
        given = self._variable("config") or self._flags("config")
        return given[-1].text if given else f"/etc/rancher/{self.program}/config.yaml"

    @cached_property
    def documents(self) -> list[Document]:
        """config.yaml, then its drop-ins."""
        tree, folder = self.machine.tree, f"{self.config_path}.d"
        drop_ins = [f"{folder}/{name}" for name in tree.names(folder) if name.lower().endswith((".yaml", ".yml"))]
        files = (tree.read(path) for path in [self.config_path, *drop_ins] if not tree.is_folder(path))
        return [read(file) for file in files if file]

    @cached_property
    def members(self) -> dict[str, list[Member]]:
        """All that the files say of each option, in order."""
        found: dict[str, list[Member]] = {}
        for member in (member for document in self.documents for member in document.root.members):
            found.setdefault(full_name(member.key), []).append(member)
        return found

    def members_in_use(self, name: str) -> list[Member]:
        """A later key replaces the earlier ones, unless it ends in +."""
        members = self.members.get(name, []) if self.has(name) else []
        replacing = [index for index, member in enumerate(members) if not member.key.endswith("+")]
        return members[max(replacing, default=0) :]

    def given(self, name: str) -> list[Word]:
        """Every value that the flag parser is handed."""
        words = [word for member in self.members_in_use(name) for word in _words(member.value)]
        return [*words, *self._flags(name)] if self.has(name) else []

    def values(self, name: str) -> list[Word]:
        """Those that count. A variable is only a default."""
        words = self.given(name) or (self._variable(name) if self.has(name) else [])
        return [word for word in (words if is_list(name) else words[-1:]) if word.text]

    def last(self, name: str) -> Word | None:
        return next(reversed(self.values(name)), None)

    def is_on(self, name: str) -> bool:
        """Whether it has, or may have, a value other than false."""
        return any(go_values.boolean(word.text) is not False for word in self.values(name))

    def is_final(self, word: Word) -> bool:
        """On a node, a placeholder that was left in is a fault. Elsewhere it is yet to be filled in."""
        is_on_node = self.machine.has_root and not self.machine.options.inputs
        return word.known and (is_on_node or is_final(word.text))

    @cached_property
    def is_whole_node(self) -> bool:
        """Whether every place that gives options was read, though a first boot may yet add to them."""
        machine, command = self.machine, self.command
        if not machine.has_root or machine.options.image or machine.options.inputs or machine.base.unread:
            return False
        if machine.tree.is_excerpt:
            return False
        is_read = machine.tree.is_absolute(self.config_path) and not any(one.error for one in self.documents)
        return bool(command and command.complete and self.line.is_known and is_read)

    @cached_property
    def are_all_seen(self) -> bool:
        """Whether an option that has no value here has none on the node."""
        machine = self.machine
        return self.is_whole_node and (machine.provisioning.joined or (bool(self.documents) and machine.options.live))

    def _flags(self, name: str) -> list[Word]:
        return [flag.value for flag in self.line.flags if flag.name == name and flag.value]

    def _variable(self, name: str) -> list[Word]:
        suffix = facts()["variables"].get(name)
        setting = self.command.environment.get(f"{self.program.upper()}_{suffix}") if self.command and suffix else None
        if setting is None or (setting.known and not setting.value):
            return []
        return [standing_for(setting.value or UNKNOWN_TEXT, setting.span)]


def _words(item: Item) -> Iterator[Word]:
    """The parser trims each value. What is no scalar becomes Go's printed form of it, which no option takes."""
    for one in item.items if item.kind == "list" else [item]:
        if one.kind == "string" and one.scalar == one.scalar.strip():
            yield Word(one.text.span(), one.span) if one is item else yaml_edit.ListWord(item, one)
        elif one.kind == "string":
            yield standing_for(one.scalar.strip(), one.span)
        elif one.kind == "null":
            may_be_filled = one.span is not None and may_gain_keys(one.span.source.text)
            yield standing_for(UNKNOWN_TEXT if may_be_filled else "", one.span)
        else:
            yield standing_for(UNKNOWN_TEXT if one.kind in ("mapping", "list") else spell(one.scalar), one.span)
