"""What Talos, Butane and Ignition find as they decode a config."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from nodelint.checks.kubelet.shared import capped
from nodelint.checks.machine_configs.shared import ignition_config, slip_for, talos_config, talos_doubt
from nodelint.checks.rule import rule
from nodelint.core.edits import Splice
from nodelint.core.findings import Finding, Fix, Severity
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.distributions.ignition import config as ignition
from nodelint.distributions.talos import config as talos
from nodelint.formats.decode import Path, Type
from nodelint.formats.forms import FormDecoder
from nodelint.formats.go_yaml import YamlDecoder
from nodelint.models.node import Node


class _JsonDecoder(FormDecoder):
    def field_of(self, key: str, fields: Mapping[str, Type]) -> str | None:
        """Go matches a field in any letter case."""
        return next((field for field in fields if field.lower() == key.lower()), None)


class _Decoded(NamedTuple):
    reader: str
    decoder: FormDecoder


def _decoded(node: Node) -> Iterator[_Decoded]:
    if config := talos_config(node):
        decoder: FormDecoder = YamlDecoder(talos.facts()["forms"])
        for document in config.documents:
            kind = str(document.value("kind") or "")
            if fields := talos.facts()["documents"].get(kind):
                decoder.decode(document, {"apiVersion": "string", "kind": "string", **fields}, (kind,))
            elif not kind and document.get("apiVersion") is None:
                decoder.decode(document, talos.facts()["fields"])
        yield _Decoded("Talos", decoder)
    elif (root := ignition_config(node)) and (dialect := ignition.dialect(root)):
        decoder = YamlDecoder({}) if dialect == "butane" else _JsonDecoder({})
        decoder.decode(root, ignition.facts()[dialect])
        yield _Decoded(dialect.title(), decoder)


def _dotted(path: Path) -> str:
    return ".".join(part for part in path if not part.isdigit())


@rule("machine-config-syntax", Severity.ERROR, hides=True)
def syntax(node: Node) -> Iterator[Finding]:
    """A Talos, Butane or Ignition config is not YAML or JSON, or has a key twice.

    Source: https://github.com/go-yaml/yaml/blob/v3/decode.go
    """
    if node.described and (error := node.described.error):
        yield Finding(f"the config does not parse: {error}; the node is never set up", "syntax", error.span)
    for reader, decoder in _decoded(node):
        for path, lost, winner in capped(node, decoder.repeated if reader != "Ignition" else ()):
            if not lost.value.shared and not winner.value.shared and not _has_own_conditions(lost.value):
                message = f"{_dotted(path)} is written twice, so {reader} refuses the config"
                yield Finding(message, ".".join(path), winner.key_span, related=[(lost.key_span, "first here")])


def _has_own_conditions(item: Item) -> bool:
    """Some templates write Jinja's statements as `#% if ... %#`, which reads as a comment."""
    return item.span is not None and "%#" in item.span.source.text


@rule("machine-config-unknown-field", Severity.ERROR)
def unknown_field(node: Node) -> Iterator[Finding]:
    """A key in a Talos, Butane or Ignition config is an unknown field.

    Talos refuses the config. Butane and Ignition warn, and leave the setting out. A name that resembles no known one
    may belong to a newer release of Talos, and is not an error.

    Fix safety: unsafe. The ignored setting takes effect.

    Source: https://github.com/siderolabs/talos/blob/main/pkg/machinery/config/configloader/internal/decoder/decoder.go
    """
    for reader, decoder in _decoded(node):
        for path, (key, value, at), fields in capped(node, decoder.unknown):
            meant = slip_for(key, fields)
            if reader == "Talos":
                result = "it refuses the config" if meant else "unless the field is very new, it refuses the config"
                severity = Severity.ERROR if meant else talos_doubt(node)
            elif not meant and (value.shared or key.startswith(("_", "x-"))):
                continue  # A place for an anchor, or a comment.
            else:
                # Spec 2 wanted `filesystem: root`, which is what spec 3 does anyway.
                is_left_over = (key, value.scalar) == ("filesystem", "root")
                result, severity = "it is ignored", Severity.INFO if is_left_over else Severity.WARNING
            yield Finding(
                f"{_dotted((*path, key))} is not a field of "
                f"{reader}{f' (did you mean {meant}?)' if meant else ''}; {result}",
                ".".join((*path, key)),
                at,
                fix=Fix(f"rename it to {meant}", [Splice(at, at.text.replace(key, meant))]) if meant and at else None,
                severity=severity,
            )


@rule("machine-config-wrong-type", Severity.ERROR)
def wrong_type(node: Node) -> Iterator[Finding]:
    """A field in a Talos, Butane or Ignition config has a value of the wrong type, so the config is refused.

    A file's mode is a number, and must have no quotes.

    Source: https://coreos.github.io/ignition/specs/
    """
    for reader, decoder in _decoded(node):
        for wrong in capped(node, decoder.wrong):
            yield Finding(f"{decoder.in_words(wrong)}; {reader} refuses it", ".".join(wrong.path), wrong.item.span)
