"""Reads a file as a template: which of its marks are placeholders, and the text that is left to check."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Location, Source, Span, Splice
from nodelint.core.unknown import GAP as GAP
from nodelint.formats.templates.branches import Way
from nodelint.formats.templates.tags import Syntax, Tag, tags_of
from nodelint.formats.templates.template import Template

_TEMPLATE_SUFFIX = r"(?i)\.(?:tftpl|gtpl|gotmpl|tpl|tmpl|template|j2|jinja2?|erb|in)(?=(?:\.\w+)?$)"
_UNIT = r"\A(?:[ \t]*(?:[#;{%].*|\r)?\n){0,200}\[(?:Unit|Service|Socket|Mount|Install)\]"
_ASSIGNED = r'(?m)(?:^[ \t]*(?:- )?|\b(?:export|local|readonly) |Environment="?)(\w+)=|\bfor (\w+) in\b'


class _Overlaid(File):
    """Stands in the place of a file. Its places and its edits lead on to `content`."""

    def __init__(self, file: File, content: Source) -> None:
        super().__init__(file.path, file.encode(content.text), file.name)
        self.content = content

    def outer(self, start: int, end: int) -> Span | None:
        return self.content.span(start, end)

    def locate(self, start: int, end: int) -> Location | None:
        return Source.locate(self, start, end) or super().locate(start, end)

    def write_back(self, splices: Sequence[Splice]) -> list[Splice]:
        return [Splice(self.content.span(span.start, span.end), text) for span, text in splices]


class FileOnWay(_Overlaid):
    """The same template, which whoever renders it takes on another way than the first."""

    def __init__(self, file: File, way: Way) -> None:
        super().__init__(file, file)
        self.way = way


class Rendered(NamedTuple):
    text: Source
    partial: bool  # it has a gap


def render(source: Source, go_only: bool = False) -> Rendered:
    """Text that parses: unknown values for placeholders, one branch of each condition, and each loop once."""
    template = Template(source, tags_of(source, Syntax.BRACES)) if go_only else template_of(source)
    text = template.render(source.way if isinstance(source, FileOnWay) else Way()) if template else source
    return Rendered(text, GAP in text.text)


@lru_cache(maxsize=64)
def rendered_file(file: File) -> File:
    """The same as a file. The file itself if it is no template."""
    return _Overlaid(file, render(file).text) if template_of(file) else file


@lru_cache(maxsize=64)
def template_of(source: Source) -> Template | None:
    """None for text with no placeholder, and for binary data."""
    tags = [] if "\0" in source.text else list(_own_tags(source))
    return Template(source, tags) if tags else None


def _own_tags(source: Source) -> Iterator[Tag]:
    """Without what belongs to the format itself, or to a script or a k3s template that the text holds."""
    text, name = source.text, source.name
    is_unit = re.match(_UNIT, text) is not None
    is_script = re.match(r"\s*#!", text) or re.search(r"\.(?:sh|bash|ps1)$", plain_name(name)) or "<powershell>" in text
    is_terraform = name.endswith(".tftpl") or re.search(r"%\{~?\s*(?:if|for)\b", text) is not None
    syntax = Syntax.BRACES
    if not is_unit or is_template_name(name) or is_terraform:
        syntax |= Syntax.DOLLARS
    if not is_script:
        syntax |= Syntax.MARKS
    tags = list(tags_of(source, syntax))
    is_terraform = is_terraform or any(tag.role == "escape" for tag in tags)
    variables = {one or other for one, other in re.findall(_ASSIGNED, text)} if tags and not is_terraform else set()
    replaced = "".join(re.findall(r"(?m)\bsed .*", text)) if tags else ""
    for tag in tags:
        written = tag.span.text
        if variable := re.match(r"\$\{?(\w+)", written):
            has_default = bool(is_script and re.match(r"\$\{\w+:?[-=]", written))
            is_own = has_default or (variable[1] in variables and not _assigns_itself(tag.span))
        elif written.startswith(("{", "%{", "$")):
            is_own = '"base"' in written and not name.endswith(".tmpl")
        else:
            is_own = written in replaced or (written.startswith("<") and f"</{written[1:]}" in text)
        if not is_own:
            yield tag


def _assigns_itself(tag: Span) -> bool:
    """`NAME=${NAME}` hands a template's value to the shell."""
    before = tag.source.text[max(0, tag.start - len(tag.text)) : tag.start]
    return before.rstrip("\"'").endswith(f"{tag.text[2:-1]}=")


def is_template_name(name: str) -> bool:
    return plain_name(name) != name


def plain_name(name: str) -> str:
    """The name of the file that a template of this name becomes."""
    return re.sub(_TEMPLATE_SUFFIX, "", name)


def any_template(source: Source) -> Template:
    """With everything that has the form of a placeholder or a directive, be it a script's own variable."""
    return Template(source, tags_of(source, Syntax.BRACES | Syntax.DOLLARS))


def each_branch(text: str) -> Iterator[str]:
    """The text without its directives, once for each branch. Nothing for a text that has no condition or loop.

    A condition with no `else`, and a loop, may also give nothing. Other conditions take their first branch.
    """
    template = any_template(Source(text))
    return map(template.without_directives, template.branches.every_way())
