"""A call of terraform-aws-modules/eks or of one of its submodules, and the node groups that it is given."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.items import Item
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats.hcl import functions, values
from nodelint.inputs.terraform.body import Body
from nodelint.inputs.terraform.eks_group import ARGUMENTS, SOURCE, VERSIONS, Group, skipped_at
from nodelint.inputs.terraform.module import Module
from nodelint.models.described import Described

_GROUPS = {"eks_managed_node_group": True, "self_managed_node_group": False}  # whether EKS manages them
_SUBMODULE = r"(?:modules|\.\.)/(eks-managed-node-group|self-managed-node-group|_user_data)/?(?:\?|$)"


def is_called_by(module: Module, call: Body) -> bool:
    """Also a copy of it, or a wrapper elsewhere that takes the same groups."""
    source = call.text("source")
    if source.startswith("."):
        top = f"{module.folder}/{source}" + ("/../.." if re.search(_SUBMODULE, source) else "")
        return module.start.beside(f"{top}/modules/_user_data/main.tf") is not None
    has_groups = any(f"{name}s" in call.block.attributes for name in _GROUPS)
    return has_groups or re.search(SOURCE, source) is not None


def version_of(call: Body) -> str:
    return call.text(VERSIONS[0]) or call.text(VERSIONS[1])


def groups(module: Module, call: Body, cluster_version: str) -> Iterator[Described]:
    """`cluster_version` is for a submodule that names none."""
    if call.text("create") == "false":
        return
    if submodule := re.search(_SUBMODULE, call.text("source")):
        arguments = call.mapping(*ARGUMENTS)
        is_managed = submodule[1] != "self-managed-node-group" and call.text("is_eks_managed_node_group") != "false"
        group = Group(call, arguments, is_managed, always_joins=submodule[1] == "self-managed-node-group")
        yield from group.described(call.address, cluster_version)
        return
    for name, is_managed in _GROUPS.items():
        # A fix to the defaults reaches every group.
        defaults = call.sharing(f"{name}_defaults").get(f"{name}_defaults") or Item.of({})
        given = call.get(f"{name}s") or Item.of({})
        if values.is_open(given) and call.written(f"{name}s") and not given.members:
            yield Described("terraform", call.address, skipped=[skipped_at(given, call, f"{name}s is not known")])
        for key, arguments, key_span in given.members:
            if arguments.kind == "mapping":
                group = Group(
                    call,
                    functions.merge(defaults, arguments).replace(span=key_span),
                    is_managed,
                    not is_managed,
                )
                yield from group.described(f"{call.address}.{key.replace(UNKNOWN_TEXT, '*')}", version_of(call))
