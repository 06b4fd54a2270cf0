"""What an image's build has put into files that the bootstrapper will write anew."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Span
from nodelint.core.unknown import holds_unknown
from nodelint.distributions.provisioner import Provisioner
from nodelint.formats import json, toml
from nodelint.models.distributions import CONTAINERD_CONFIG, Generated


class Overwritten(NamedTuple):
    file: File
    generated: Generated
    lost: dict[str, Span | None]  # each setting that the new file lacks, or has with another value


def overwritten_files(provisioner: Provisioner) -> Iterator[Overwritten]:
    node, boot = provisioner.node, provisioner.prediction.boot
    if boot is None or not provisioner.is_image:
        return
    # On a builder that has joined a cluster, the kubelet's files are the bootstrapper's own.
    has_joined = all(map(node.base.exists, node.distribution.joined_markers))
    for path in [CONTAINERD_CONFIG] if has_joined else boot.changes:
        generated = provisioner.generated(path)
        old, new = (node.base.read(path), node.tree.read(path)) if generated else (None, None)
        if generated and old and new and path not in boot.uncertain and (lost := _lost(old, new, has_joined)):
            yield Overwritten(old, generated, lost)


def _lost(old: File, new: File, has_joined: bool) -> dict[str, Span | None]:
    if not old.path.endswith((".toml", ".json", "-nodeadm.conf")):
        flags = re.finditer(r"(?<![\w-])(--[\w-]+)[^\s'\"]*", old.text)
        return {flag[1]: old.span(*flag.span()) for flag in flags if flag[0] not in new.text}
    try:
        before, after = (toml.parse(one) if old.path.endswith(".toml") else json.parse(one) for one in (old, new))
    except ParseError:
        return {}
    if has_joined and before.value("version") != after.value("version"):
        return {}  # nodeadm has migrated it
    if after.get("ociVersion"):
        # The predicted runtime spec leaves out mounts, capabilities and the like.
        before = _restricted(before, after)
    if before.get("providers"):
        # Of a credential provider config, only the providers that the build has added.
        before, after = (_by_name(one) for one in (before, after))
    return dict(_missing(before, after, ()))


def _restricted(old: Item, new: Item) -> Item:
    pairs = ((member, new.get(member.key)) for member in old.members)
    return old.replace(members=[one._replace(value=_restricted(one.value, later)) for one, later in pairs if later])


def _by_name(config: Item) -> Item:
    providers = (config.get("providers") or config).items
    names = [member for one in providers if (member := one.member("name"))]
    return Item.mapping(name._replace(key=f"provider {name.value.scalar}") for name in names)


def _missing(old: Item, new: Item | None, above: tuple[str, ...]) -> Iterator[tuple[str, Span | None]]:
    for key, value, key_span in old.members:
        later = new.get(key) if new else None
        if value.kind == "mapping":
            yield from _missing(value, later, (*above, key))
        elif key != "version" and not (later and _agree(value.plain(), later.plain())):
            yield ".".join((*above[-2:], key)), key_span


def _agree(old: Any, new: Any) -> bool:
    """An image's name means the same with and without the tag `latest`."""
    return bool(old == new or f"{old}:latest" == new or holds_unknown(new))
