"""The PowerShell in EC2 user data: between <powershell> tags or in EC2Launch's YAML, in any wrapping."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.items import Item, ParseError
from nodelint.core.source import Source, Span
from nodelint.formats import launch_template, traced, wrapping, yaml

_TEMPLATE_ACTION = r"\{\{-? ?[A-Za-z.][^{}\n]{0,200}\}\}"
_TEMPLATE_VARIABLE = r"\$\{([^:{}\n]{1,200})\}"


def user_data(file: Source) -> list[Source]:
    """Each user data of a launch template, unpacked; else the file itself."""
    source = _unwrapped(file)
    root = _parsed(source) if launch_template.has_user_data_key(source) else Item.of(None)
    return [_unwrapped(item.text) for item in launch_template.user_data_in(root)] or [source]


def scripts(source: Source) -> list[Span]:
    """Those of one user data; else the whole text. The placeholders of a template are unknown."""
    embedded = list(_task_scripts(source)) or list(_tagged_scripts(source))
    # PowerShell has ${name} too, but only for a variable that it sets, and not between single quotes.
    own = {name.lower() for name in re.findall(r"\$\{?(\w+)\}?\s*=", source.text)}

    def placeholders(text: Span) -> Iterator[tuple[int, int]]:
        for match in re.finditer(f"{_TEMPLATE_ACTION}|{_TEMPLATE_VARIABLE}", text.text):
            if match[1] is None or (embedded and match[1].lower() not in own):
                yield match.span()

    return [traced.blanked(text, placeholders(text)) for text in embedded or [source.span()]]


def _tagged_scripts(source: Source) -> Iterator[Span]:
    for match in re.finditer(r"(?ism)(?:^[ \t]*|(?<=>))<powershell>(.*?)(?:</powershell>|\Z)", source.text):
        yield source.span(*match.span(1))


def _task_scripts(source: Source) -> Iterator[Span]:
    tasks = _parsed(source).get("tasks") if "executeScript" in source.text else None
    for task in tasks.items if tasks else ():
        for script in (task.get("inputs") or task).items:
            content = script.get("content")
            if content and script.value("type") == "powershell":
                yield content.text.span()


def _unwrapped(source: Source) -> Source:
    try:
        return wrapping.unwrap(source)
    except ParseError:
        return source


def _parsed(source: Source) -> Item:
    try:
        return yaml.parse_yaml_or_json(source)
    except ParseError:
        return Item.of(None)
