"""JSON or YAML with user data in its strings: an EC2 launch template, or a CloudFormation template that makes one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.items import Item
from nodelint.core.source import Source

_WRAPPERS = ("Value", "Fn::Base64", "Fn::Sub")


def has_user_data_key(text: Source) -> bool:
    return bool(re.search(r"""(?im)(?:^[ \t-]*|")user_?data"?[ \t]*:""", text.text))


def user_data_in(item: Item, is_inside: bool = False) -> Iterator[Item]:
    if is_inside and item.kind == "string":
        yield item
    for inner in item.items if not is_inside else ():
        yield from user_data_in(inner)
    for key, value, _ in item.members:
        if not is_inside or key in _WRAPPERS:
            yield from user_data_in(value, is_inside or key.lower() in ("userdata", "user_data"))
