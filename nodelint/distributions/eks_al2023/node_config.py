"""One NodeConfig, decoded as nodeadm decodes it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from nodelint.core.data import table
from nodelint.core.edits import Edit, Splice
from nodelint.core.items import Item, ParseError
from nodelint.core.names import nearest, squash
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT, holds_unknown
from nodelint.core.values import spell
from nodelint.distributions.boot.parts import first_line
from nodelint.distributions.boot.user_data import UserData
from nodelint.formats import placeholders, toml, wrapping, yaml, yaml_edit
from nodelint.formats.decode import Decoder, RepeatedKey, UnknownKey, describe

KIND = "NodeConfig"
# Here an unknown value leaves too little to go on.
_WHOLES = ((), ("cluster",), ("kubelet",), ("containerd", "config"), ("kubelet", "config"), ("kubelet", "flags"))


class Problem(NamedTuple):
    """Something that makes nodeadm give up."""

    subject: str
    text: str
    span: Span | None
    repair: Sequence[Edit] = ()
    repair_title: str = ""


def facts() -> Any:
    return table("bootstrap/nodeadm")


class NodeConfig:
    """What does not decode is left out, so that the rest can still be checked."""

    def __init__(self, source: Source, data: UserData | None) -> None:
        self.source = source
        self.data = data  # None for one that a program made
        self.is_from_launcher = False
        self.root = Item.of(None)  # as written
        self.spec = Item.mapping([])  # as decoded
        self.problems: list[Problem] = []
        self.unknown: list[UnknownKey] = []
        self.repeated: list[RepeatedKey] = []
        self.further_document: Span | None = None
        self.toml_text: Source | None = None
        self.toml: Item | None = None
        self.unread: list[tuple[Span, str]] = []

    @property
    def is_in_broken_mime(self) -> bool:
        return self.data is not None and self.data.fault is not None

    @property
    def toml_gap(self) -> Span | None:
        """A placeholder that may become any lines of TOML."""
        item = self.spec.get("containerd", "config")
        return item.span if item and placeholders.GAP in str(item.scalar) else None

    def refuse_syntax(self, subject: str, what: str, error: ParseError) -> None:
        if self.data and self.data.may_render_away(error.span):
            self.unread.append((error.span, f"{what} until the template is rendered: {error}"))
        else:
            self.problems.append(Problem(subject, f"{what}: {error}", error.span))

    def is_placeholder(self, text: str) -> bool:
        """Examples and envsubst templates also write $NAME, <name> and three dots."""
        is_template = self.data is not None and not self.data.is_copy
        return UNKNOWN_TEXT in text or (is_template and bool(re.match(r"\$[\w(]|<.*>$|\.\.\.$", text)))

    def take(self, root: Item) -> None:
        self.root, decoder = root, Decoder()
        decoded = decoder.decode(root, facts()["fields"])
        self.spec = (decoded.get("spec") if decoded else None) or self.spec
        self.unknown = [
            key for key in decoder.unknown if key.path or key.member.key.lower() not in ("apiversion", "kind")
        ]
        self.repeated = decoder.repeated
        for path, item, expected in decoder.wrong:
            name = ".".join(path) or "the document"
            if item.span and item.kind == "string" and self.is_placeholder(item.scalar):
                self.unread.append((item.span, f"{name} is a placeholder"))
                continue
            found = (
                f"a {item.kind}" if item.kind in ("mapping", "list") else f"the {item.kind} {spell(item.scalar)[:60]}"
            )
            self.problems.append(Problem(name, f"{name} is {found}, but must be {describe(expected)}", item.span))
        if root.kind == "null" and self.data and self.data.swallowed_line(self.source):
            text = "no blank line follows the headers of its MIME part, so its own lines are read as headers"
            self.problems.append(Problem("syntax", text, self.data.swallowed_line(self.source)))
        elif root.kind in ("mapping", "null"):
            self.problems += [*self._header_problems(), *self._value_problems()]
        for path in _WHOLES:
            if (whole := self.spec.get(*path)) and whole.span and str(whole.scalar).strip() == UNKNOWN_TEXT:
                self.unread.append((whole.span, f"{'.'.join(('spec', *path))} is a placeholder"))
        self._read_toml()

    def _header_problems(self) -> Iterator[Problem]:
        # These two are found without regard to letter case.
        given = {member.key.lower(): member.value for member in self.root.members}
        for field, wanted in (("apiVersion", facts()["apiVersion"]), ("kind", KIND)):
            item = given.get(field.lower())
            if item is None or item.kind == "null":
                if placeholders.GAP not in self.source.text:
                    yield Problem(field, f"it has no {field}; that must be {wanted}", first_line(self.source))
                return
            if item.kind == "string" and item.scalar != wanted and UNKNOWN_TEXT not in item.scalar:
                repair, title = [Splice(item.text.span(), wanted)], f"set {field} to {wanted}"
                yield Problem(field, f"its {field} is {item.scalar}, and not {wanted}", item.span, repair, title)

    def _value_problems(self) -> Iterator[Problem]:
        authority = self.spec.get("cluster", "certificateAuthority")
        text = authority.scalar if authority else None
        if authority and text and not self.is_placeholder(text) and wrapping.base64_bytes(text) is None:
            yield Problem("certificateAuthority", "spec.cluster.certificateAuthority is not base64", authority.span)

    def _read_toml(self) -> None:
        item = self.spec.get("containerd", "config")
        if item is None or not item.scalar or item.scalar.strip() in (UNKNOWN_TEXT, placeholders.GAP):
            return
        self.toml_text = item.text
        try:
            self.toml = toml.parse(self.toml_text, tolerated=("escape-e",))
        except ParseError as error:
            self.refuse_syntax("spec.containerd.config", "spec.containerd.config is not TOML", error)


@lru_cache(maxsize=64)
def decode(source: Source, data: UserData) -> NodeConfig:
    config = NodeConfig(source, data)
    try:
        root = yaml.parse(source)
    except ParseError as error:
        config.refuse_syntax("syntax", "it is not YAML", error)
        return config
    if data.launcher and data.launcher.name == "Karpenter" and not data.is_multipart and _is_something_else(root):
        what = "has only comments" if root.kind == "null" else "is a YAML mapping"
        text = f"userData {what}, so Karpenter sends it as a NodeConfig, and it has no apiVersion or kind"
        config.problems.append(Problem("apiVersion", text, first_line(source)))
        return config
    config.take(root)
    config.further_document = yaml.further_document(source, root)
    return config


def _is_something_else(root: Item) -> bool:
    is_meant = any(member.key.lower() in ("apiversion", "kind", "spec") for member in root.members)
    return not is_meant and not (root.span and holds_unknown(root.span.source.text))


@lru_cache(maxsize=16)
def of_spec(spec: Item, is_from_launcher: bool) -> NodeConfig:
    """One that a program made: a launcher, or nodeadm for its cache."""
    config = NodeConfig(Source(""), None)
    root = Item.of({"apiVersion": facts()["apiVersion"], "kind": KIND, "spec": None})
    config.take(root.replace(members=[*root.members[:2], root.members[2]._replace(value=spec)]))
    config.is_from_launcher, config.unknown = is_from_launcher, []
    return config


def document(spec: dict[str, Any]) -> str:
    """A NodeConfig, for a new file or a snippet."""
    return yaml_edit.dump({"apiVersion": facts()["apiVersion"], "kind": KIND, "spec": spec})


def meant(key: UnknownKey) -> tuple[str, ...] | None:
    """The path of the field that an unknown key was most likely meant to be."""
    if name := nearest(key.member.key, key.fields):
        return (*key.path, name)
    paths = [path for path in _paths(facts()["fields"], ()) if squash(path[-1]) == squash(key.member.key)]
    if len(paths) == 1:
        return paths[0]
    return (*key.path, "config", key.member.key) if key.path == ("spec", "kubelet") else None


def _paths(fields: Any, above: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, inner in fields.items() if isinstance(fields, dict) else ():
        yield (*above, name)
        yield from _paths(inner, (*above, name))
