"""Loads the cloud-config parts into the one configuration that cloud-init's modules see."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from nodelint.core.items import Item, Member, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.distributions.boot.cloud_config import merging
from nodelint.distributions.boot.cloud_config.fields import Fields, facts, is_placeholder
from nodelint.distributions.boot.parts import Part, first_line
from nodelint.distributions.boot.user_data import UserData
from nodelint.formats import yaml
from nodelint.formats.decode import RepeatedKey

_LISTS = ("bootcmd", "write_files", "mounts", "packages", "runcmd")


class LostEntries(NamedTuple):
    """A list of one cloud-config that does not survive the merge with another."""

    member: Member
    winner: Member | None


class CloudConfig:
    def __init__(self, data: UserData) -> None:
        self._data = data
        self.merged = Item.mapping(())
        self.broken: list[ParseError] = []  # parts that are dropped; each message continues "a cloud-config"
        self.fields = Fields()
        self.is_for_cloud_init = True  # CoreOS, RancherOS and Kairos read the same first line, and other keys
        self._lists: list[Member] = []
        for part in data.parts:
            if part.kind == "cloud-config" and (config := self._parse(part)):
                self._merge(part, config)

    def entries(self, key: str) -> list[Item]:
        given = self.merged.get(key)
        return list(given.items) if given else []

    @property
    def repeated(self) -> Iterator[RepeatedKey]:
        """The keys whose first value is lost to a second one in the same mapping."""
        for repeat in self.fields.repeated:
            _, lost, winner = repeat
            is_loss = not lost.value.shared and lost.value.plain() not in (None, [], winner.value.plain())
            if is_loss and not _may_exclude_each_other(lost.key_span, winner.key_span):
                yield repeat

    @property
    def lost(self) -> Iterator[LostEntries]:
        for member in self._lists:
            kept = {repr(entry) for entry in self.entries(member.key)}
            if any(repr(entry) not in kept for entry in member.value.items):
                winner = self.merged.member(member.key)
                if winner is None or winner.key_span == member.key_span:
                    yield LostEntries(member, None)
                elif not _may_exclude_each_other(member.key_span, winner.key_span):
                    yield LostEntries(member, winner)

    def _parse(self, part: Part) -> Item | None:
        try:
            documents = list(islice(yaml.documents(part.body), 2))
        except ParseError as error:
            self._drop(ParseError(f"is not YAML ({error})", error.span))
            return None
        config = documents[0] if documents else Item.of(None)
        if any(config.member(key) for key in facts()["keys_of_other_programs"]):
            self.is_for_cloud_init = False
            self._data.skip(first_line(part.body), "the keys of this cloud-config are for another program")
        elif documents[1:] and not part.hides_node_config:
            marker = yaml.further_document(part.body, config) or part.body.span(part.body.text.rfind("---"))
            self._drop(ParseError("holds a second YAML document", marker))
        elif config.kind not in ("mapping", "null") and not is_placeholder(config):
            self._drop(ParseError("is not a mapping of keys to values", config.span or part.place))
        elif config.kind == "mapping" and not part.hides_node_config:
            self.fields.check(config)
        return config if config.kind == "mapping" else None

    def _drop(self, error: ParseError) -> None:
        if self._data.may_render_away(error.span):
            self._data.skip(error.span, f"until the template is rendered, the cloud-config {error}")
        else:
            self.broken.append(error)

    def _merge(self, part: Part, config: Item) -> None:
        header = part.headers.get("merge-type") or part.headers.get("x-merge-type")
        try:
            mergers = merging.mergers_of(config, header.value if header else "")
        except ValueError as error:
            rule = config.get("merge_how") or config.get("merge_type") or header
            self._drop(ParseError(f"has an invalid merge rule ({error})", (rule and rule.span) or part.place))
            return
        if "replace" in mergers.get("dict", ()):  # The owner asks for it.
            self._lists = [member for member in self._lists if not config.member(member.key)]
        self._lists += filter(None, map(config.member, _LISTS))
        # A lone part may get a further rule, or further parts, where it is used.
        is_alone = len(self._data.parts) == 1 and not self._data.is_multipart
        self.merged = config if is_alone else merging.merged(self.merged, config, mergers)


def _may_exclude_each_other(one: Span | None, other: Span | None) -> bool:
    """Whether a template's condition opens or closes between the two."""
    if one is None or other is None:
        return True
    first, last = sorted((list(span.layers)[-1] for span in (one, other)), key=lambda span: span.start)
    between = first.to(last).text if first.source is last.source else ""
    return bool(re.search(r"(?:%\{|\{%|\{\{|<%)[-~\s]*(?:if|el|end)", between))
