"""One part of user data, and what its text says of its kind."""

from __future__ import annotations

import re
from collections.abc import Mapping

from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span
from nodelint.formats import mime

_BY_START = {
    "#cloud-config-archive": "archive",
    "#cloud-config-jsonp": "other",
    "#cloud-config": "cloud-config",
    "#cloud-boothook": "boothook",
    "#!": "script",
    "<powershell>": "powershell",
}


class Part(NamedTuple):
    kind: str  # node-config, cloud-config, boothook, script, per-boot-script, powershell or other
    body: Source
    headers: Mapping[str, mime.Header] = {}
    nested: bool = False  # in an archive, or a multipart inside a part, where nodeadm does not look

    @property
    def type_header(self) -> mime.Header | None:
        return self.headers.get("content-type")

    @property
    def media_type(self) -> str:
        return mime.media_type(self.headers)

    @property
    def brings_more(self) -> bool:
        """Whether it has cloud-init fetch further parts, or change the others."""
        is_typed = re.match(r"text/(?:x-include|part-handler|cloud-config-jsonp)", self.media_type)
        return bool(is_typed or re.match(r"(?i)\s*#(?:include|part-handler|cloud-config-jsonp)", self.body.text))

    @property
    def place(self) -> Span:
        return self.type_header.span if self.type_header else first_line(self.body)

    @property
    def names_cluster(self) -> bool:
        return "apiServerEndpoint" in self.body.text

    @property
    def hides_node_config(self) -> bool:
        """Whether it is a NodeConfig under another type, or a script with one pasted after it."""
        if self.kind == "node-config":
            return False
        pasted = re.search(r"(?m)^kind: *NodeConfig\b", self.body.text) and "<<" not in self.body.text
        return is_node_config(self.body) or (
            bool(pasted) and not re.search(r"\b(?:echo|printf) +[\"'][^\"'\n]*\n", self.body.text)
        )


def first_line(source: Source) -> Span:
    line = re.search(r"\S[^\r\n]*", source.text)
    return source.span(*line.span()) if line else source.span(0, 0)


def is_node_config(source: Source) -> bool:
    """Whether the text sets out to be a NodeConfig, and is no script that writes one."""
    first = re.search(r"(?m)^([ \t]*)(?!---)([^\s#].*)", source.text)
    if first is None or kind_by_start(source) or not re.match(r"\{|[\"']?\w+[\"']?:", first[2]):
        return False
    start = "" if first[2].startswith("{") else f"^{first[1]}"
    return bool(re.search(rf"""(?im){start}["']?(?:kind\W+NodeConfig\b|apiVersion\W+node\.eks\.aws/)""", source.text))


def kind_by_start(source: Source) -> str | None:
    start = re.sub(r"\A## *template:.*\n", "", source.text[:4096].lstrip().lower())
    return next((kind for prefix, kind in _BY_START.items() if start.startswith(prefix)), None)
