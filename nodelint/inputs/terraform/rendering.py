"""What the providers `cloudinit` and `template` make of their arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from nodelint.core.items import Item
from nodelint.core.unknown import GAP
from nodelint.formats import wrapping
from nodelint.formats.hcl import values
from nodelint.formats.hcl.strings import Piece, generated

if TYPE_CHECKING:
    from nodelint.inputs.terraform.body import Body

CLOUD_INIT_TYPES = ("cloudinit_config", "template_cloudinit_config")
TEMPLATE_TYPE = "template_file"
_HEADERS = {
    "filename": ('Content-Disposition: attachment; filename="', '"'),
    "content_type": ("Content-Type: ", ""),
    "merge_type": ("X-Merge-Type: ", ""),
}


def attribute(resource: Body, name: str) -> Item:
    """One that is not written is the provider's to work out, so it is unknown."""
    kind = resource.block.labels[0]
    if name == "rendered" and kind in CLOUD_INIT_TYPES:
        parts = (part.mapping("content", *_HEADERS) for part in resource.nested("part"))
        text = multipart(parts, resource.text("boundary") or "MIMEBOUNDARY").text
        text = text if resource.text("gzip") == "false" else wrapping.to_gzip(text)
        return values.string(text if resource.text("base64_encode") == "false" else wrapping.to_base64(text))
    if name == "rendered" and kind == TEMPLATE_TYPE:
        return resource.evaluator.render(
            resource.get("template") or values.unknown(), resource.get("vars") or Item.of({})
        )
    # A fix to it would change the resource too.
    return resource.sharing(resource.address).get(name) or values.unknown()


def multipart(parts: Iterable[Item], boundary: str = "MIMEBOUNDARY") -> Item:
    """Each part is a mapping with `content`, and perhaps its headers."""
    opening = generated(f'Content-Type: multipart/mixed; boundary="{boundary}"\nMIME-Version: 1.0\r\n')
    pieces = (piece for part in parts for piece in _part(part, boundary))
    return values.assembled([opening, *pieces, generated(f"\r\n--{boundary}--\r\n")])


def _part(part: Item, boundary: str) -> Iterator[Piece]:
    yield generated(f"\r\n--{boundary}\r\n")
    for argument, (before, after) in _HEADERS.items():
        if (value := part.get(argument)) and values.known_text(value):
            yield from (generated(before), Piece(values.text_of(value)), generated(f"{after}\r\n"))
        elif argument == "content_type":
            yield generated(f"{before}text/plain\r\n")
    yield generated("\r\n")
    content = part.get("content")
    is_text = content and content.kind == "string" and not values.is_unknown(content)
    yield Piece(values.text_of(content)) if content and is_text else generated(GAP)
