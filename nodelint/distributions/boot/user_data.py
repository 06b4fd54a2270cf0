"""User data as people have it, unwrapped and split into its parts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache, reduce
from typing import TYPE_CHECKING

from nodelint.core import limits
from nodelint.core.findings import Skipped
from nodelint.core.items import Item, ParseError, merge
from nodelint.core.layers import excerpt
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span
from nodelint.core.unknown import UNKNOWN_TEXT, may_gain_keys
from nodelint.distributions.boot.parts import Part, first_line, is_node_config, kind_by_start
from nodelint.formats import cloud_archive, mime, placeholders, wrapping
from nodelint.formats.outline import Outline, is_shell_script
from nodelint.formats.placeholders import GAP

if TYPE_CHECKING:
    from nodelint.distributions.boot.cloud_init import CloudInit

NODE_CONFIG_TYPE = "application/node.eks.aws"
_BY_TYPE = {
    NODE_CONFIG_TYPE: "node-config",
    "text/cloud-config": "cloud-config",
    "text/cloud-config-archive": "archive",
    "text/cloud-boothook": "boothook",
    "text/x-shellscript": "script",
    "text/x-shellscript-per-instance": "script",
    "text/x-shellscript-per-once": "script",
    "text/x-shellscript-per-boot": "per-boot-script",
}
# cloud-init looks at the content of these.
_VAGUE_TYPES = ("", "text/plain", "text/x-not-multipart", "text/x-shellscript", "text/jinja2")
_GZIP_TYPE = r"application/(?:gzip(?:ped|-compressed)?|x-(?:compress(?:ed)?|gunzip|gzip(?:-compressed)?))"


class Launcher(NamedTuple):
    """A program that launches instances, and makes their user data from the given one and a part of its own."""

    name: str
    distribution: str  # of the image that it launches
    spec: Item  # what it adds, in the form of a NodeConfig's spec
    computed: Item | None = None  # in the same form, what it works out by itself and lays over that
    comes_first: bool = False  # so the given user data overrides it
    image_span: Span | None = None  # where the image is chosen
    release: str = ""  # of that image, where it is named: 20251023

    @property
    def kubelet_fields(self) -> Item:
        configs = (spec.get("kubelet", "config") for spec in (self.spec, self.computed) if spec)
        return reduce(merge, filter(None, configs), Item.mapping([]))


class UserData:
    """One file of user data. It depends on nothing else, so it is read once for all versions and proofs."""

    def __init__(self, file: File) -> None:
        self.file = file
        # cloud-init's copy is all that the instance got, and is never to be edited.
        self.is_copy = "/var/lib/cloud/instance" in file.path
        self.text: Source = file
        self.parts: list[Part] = []
        self.fault: mime.Fault | None = None  # the first thing that Go refuses in the wrapping
        self.is_multipart = False
        self.wrong_encoding = ""  # what keeps cloud-init from recognising it: it "is UTF-16", say
        self.left_over: Span | None = None  # a part after the closing boundary
        self.broken_archives: list[ParseError] = []
        self.launcher: Launcher | None = None
        self.skipped: list[Skipped] = []
        self._unpacked = 0

    @cached_property
    def cloud_init(self) -> CloudInit:
        from nodelint.distributions.boot.cloud_init import CloudInit

        return CloudInit(self)

    @property
    def names_node_config(self) -> bool:
        """Also where a fault keeps the part from being read."""
        is_named = re.search(rf"(?im)^[^#\n]*(?:{NODE_CONFIG_TYPE}|apiVersion\W+node\.eks\.aws/)", self.text.text)
        return bool(is_named) or any(part.kind == "node-config" or part.hides_node_config for part in self.parts)

    @property
    def is_for_hybrid_nodes(self) -> bool:
        return self.names_node_config and bool(re.search(r"(?m)^ +hybrid:[ \r]*$", self.text.text))

    @property
    def has_text(self) -> bool:
        """False for a node that is described without any user data."""
        return self.text is not self.file or bool(self.parts)

    @property
    def has_parts_for_cloud_init(self) -> bool:
        return any(part.kind != "node-config" for part in self.parts)

    @property
    def has_gaps(self) -> bool:
        """Whether a placeholder may add whole lines."""
        return any(GAP in part.body.text for part in self.parts)

    @property
    def has_certain_fault(self) -> bool:
        """One that no placeholder can be the cause of."""
        return self.fault is not None and GAP not in self.fault.span.lines().text

    @property
    def is_all_there(self) -> bool:
        """Whether every NodeConfig that it will hold can be seen."""
        texts = (
            [part.body for part in self.parts if part.kind in ("node-config", "other")] if self.parts else [self.text]
        )
        return self.fault is None and not any(may_gain_keys(text.text) for text in texts)

    @property
    def is_lost_on_cloud_init(self) -> bool:
        """Of a broken multipart: whether Python's email package finds no part in it either."""
        return not self.parts or bool(self.wrong_encoding or re.match(r"\s|#", self.text.text))

    @property
    def lacks_mime_version(self) -> bool:
        """A launcher writes the headers anew."""
        is_judged = self.is_multipart and not self.fault and not self.launcher
        return is_judged and "mime-version:" not in self.text.text[:4096].lower()

    @property
    def scripts_without_interpreter(self) -> list[Part]:
        scripts = (part for part in self.parts if part.kind.endswith("script") and part.body.text.strip())
        return [part for part in scripts if not part.body.text.startswith(("#!", "## template", GAP))]

    def swallowed_line(self, body: Source) -> Span | None:
        """The first line of a NodeConfig that was read as a header of its part."""
        headers = next((part.headers for part in self.parts if part.body is body), {})
        return next((headers[name].span for name in ("apiversion", "kind", "spec") if name in headers), None)

    def skip(self, where: Span, reason: str) -> None:
        self.skipped.append(Skipped(str(where.locate() or self.file.name), reason))

    def counted(self, unpacked: Source | None) -> Source | None:
        """The limit holds for all that is unpacked, be it in many small parts."""
        self._unpacked += len(unpacked.text) if unpacked else 0
        limits.USER_DATA_SIZE.check(self._unpacked, self.file.name)
        return unpacked

    def may_render_away(self, error: Span) -> bool:
        """Whether a syntax error may come from a placeholder, and be gone once that is filled in."""
        return GAP in error.source.text or UNKNOWN_TEXT in error.lines().text

    def rendered(self, source: Source) -> Source:
        if self.is_copy and not re.search(r"(?im)^## *template: *jinja", source.text):
            return source
        text, partial = placeholders.render(source)
        if partial:
            self.skipped.append(
                Skipped(self.file.name, "a template: lines that only rendering will add are not checked")
            )
        return text

    def rendered_file(self) -> Source:
        """An encoded file is rendered later, once it is unwrapped."""
        is_encoded = wrapping.base64_bytes(self.file.text) is not None or self.file.data[:2] == b"\x1f\x8b"
        return self.file if is_encoded else self.rendered(self.file)

    def split(self, source: Source, is_whole_file: bool = False) -> None:
        """Takes the user data itself, once it is out of any JSON or YAML around it."""
        try:
            unwrapped = wrapping.unwrap(source)
        except ParseError as error:
            self.fault = mime.Fault(str(error), error.span)
            return
        self.text = source if unwrapped is source else self.rendered(unwrapped)
        if is_whole_file and unwrapped is source and self.file.mark:
            self.wrong_encoding = self.file.mark_in_words
        multipart = mime.read(self.text)
        if multipart is None:
            kind = kind_by_start(self.text) or self._kind_without_start(is_whole_file)
            self.parts = self._unpacked_parts(Part(kind, self.text)) if self.text.text.strip() else []
            return
        self.is_multipart, self.fault, self.left_over = True, multipart.fault, multipart.left_over
        self.parts = list(self._parts_of(multipart, 0))
        # For Go, the mark of UTF-8 spoils only the name of the first header.
        if self.wrong_encoding and (self.file.is_utf16 or self.text.text.lower().startswith("content-type")):
            self.fault = mime.Fault(f"it {self.wrong_encoding}, so it is not read as MIME", first_line(self.text))

    def _kind_without_start(self, is_whole_file: bool) -> str:
        """A FILE may be a snippet, which gets its first line where it is used."""
        if is_node_config(self.text):
            return "node-config"
        if not self.is_copy and re.search(r"(?m)^(?:runcmd|bootcmd|write_files):", self.text.text):
            return "cloud-config"
        is_script = re.search(r"(?m)^[ \t]*(?:sudo )?/etc/eks/bootstrap\.sh", self.text.text) or (
            is_whole_file and is_shell_script(self.file.name, Outline(self.text.text))
        )
        return "script" if is_script and not self.is_copy else "other"

    def _parts_of(self, multipart: mime.Multipart, depth: int) -> Iterator[Part]:
        limits.NESTING.check(depth, self.file.name)
        for part in multipart.parts:
            if part.media_type.startswith("multipart/") and (inner := mime.read(excerpt(part.whole))):
                yield from self._parts_of(inner, depth + 1)
                continue
            body = self._body_of(part)
            if part.media_type != NODE_CONFIG_TYPE and (inner := mime.read(body)):
                yield from (one._replace(kind="other") for one in self._parts_of(inner, depth + 1))
                continue
            is_vague = part.media_type in _VAGUE_TYPES or re.fullmatch(_GZIP_TYPE, part.media_type)
            kind = (kind_by_start(body) if is_vague else None) or _BY_TYPE.get(part.media_type, "other")
            yield from self._unpacked_parts(Part(kind, body, part.headers, depth > 0))

    def _unpacked_parts(self, part: Part) -> list[Part]:
        """The entries of an archive; any other part as it is."""
        if part.kind != "archive":
            return [part]
        try:
            entries = list(cloud_archive.parts(part.body))
        except ParseError as error:
            if not self.may_render_away(error.span):
                self.broken_archives.append(error)
            return [part._replace(kind="other")]
        parts = []
        for headers, body in entries:
            kind = _BY_TYPE.get(mime.media_type(headers)) if "content-type" in headers else kind_by_start(body)
            fallback = "other" if "content-type" in headers or kind else "cloud-config"
            parts.append(Part(kind if kind and kind != "archive" else fallback, body, headers, nested=True))
        return parts

    def _body_of(self, part: mime.Part) -> Source:
        body = excerpt(part.body)
        if part.encoding == "quoted-printable":
            body = wrapping.from_quoted_printable(body)
        if part.encoding != "base64" and part.media_type != NODE_CONFIG_TYPE:
            return body
        try:
            return self.counted(wrapping.unwrap(body)) or body
        except ParseError as error:
            self.fault = self.fault or mime.Fault(f"in a part, {error}", part.body.before)
            return Source("")


@lru_cache(maxsize=16)
def read(file: File) -> UserData:
    """A file that is user data and nothing else."""
    data = UserData(file)
    data.split(data.rendered_file(), is_whole_file=True)
    return data


@lru_cache(maxsize=64)
def read_drop_in(file: File) -> UserData:
    """A file that nodeadm is pointed to: a multipart, or else a NodeConfig whatever it holds."""
    data = UserData(file)
    if mime.read(file):
        data.split(file, is_whole_file=True)
    else:
        data.parts = [Part("node-config", file)]
    return data
