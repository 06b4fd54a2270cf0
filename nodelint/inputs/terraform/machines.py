"""The node that a resource's user data describes. Modules and plans share it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from nodelint.core.findings import Skipped
from nodelint.core.items import Item
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.inputs import karpenter
from nodelint.inputs.candidate import Candidate
from nodelint.inputs.claims import claimant
from nodelint.inputs.eks_group import node_group
from nodelint.inputs.node_class import class_name_of
from nodelint.inputs.terraform import user_data
from nodelint.models.described import Described


class Group(NamedTuple):
    """The EKS node group that a launch template is for."""

    image: str  # an AMI type, or an AMI's name or SSM parameter
    version: str
    is_managed: bool = True  # EKS adds its own user data


def sole(versions: Iterable[str]) -> str:
    """The version of the cluster, unless there are several."""
    distinct = set(versions)
    return distinct.pop() if len(distinct) == 1 else ""


def machine(name: str, text: Source, cluster_version: str, group: Group | None = None) -> Iterator[Described]:
    """Nothing for a machine that is no node."""
    texts = [user_data.unwrapped(text)]
    if group:
        node = node_group(name, texts, group.image, group.version or cluster_version or None, group.is_managed)
    elif user_data.is_for_a_node(texts):
        versions = {"kubelet": cluster_version} if cluster_version and user_data.is_for_eks(texts) else {}
        os = "windows" if user_data.is_for_windows(texts[0]) else "linux"
        node = Described("terraform", name, os=os, versions=versions, user_data=texts)
    else:
        return
    yield node._replace(linked=user_data.linked(texts))


def _objects(documents: Iterable[Candidate], kind: str) -> list[Item]:
    return [one for document in documents if document.has(kind) for one in document.objects(kind)]


def in_document(name: str, document: Candidate, others: Iterable[Candidate], cluster_version: str) -> list[Described]:
    """The nodes of a text in another format that nodelint reads. `others` may hold the NodePools of a class."""
    if classes := document.objects("EC2NodeClass") if document.has("EC2NodeClass") else []:
        names = [one.value("metadata", "name") for one in classes]
        pools = [pool for pool in _objects(others, "NodePool") if class_name_of(pool) in names]
        pools += [pool for pool in document.objects("NodePool") if class_name_of(pool) not in names]
        stated = {"kubelet": cluster_version} if cluster_version else {}
        nodes = [one._replace(versions={**stated, **one.versions}) for one in karpenter.nodes_of([*classes, *pools])]
    elif document.has("NodePool") and (pools := document.objects("NodePool", group="karpenter.")):
        names = [one.value("metadata", "name") for one in _objects(others, "EC2NodeClass")]
        nodes = karpenter.nodes_of([pool for pool in pools if class_name_of(pool) not in names])
    elif document.has(r"kind\W+EC2NodeClass") and document.error:
        reason = f"the manifest does not parse: {document.error}"
        nodes = [Described("terraform", skipped=[Skipped(str(document.error.span.locate()), reason)])]
    else:
        reader = claimant(document)
        nodes = list(reader.describe(document) or ()) if reader else []
    return [one._replace(name=f"{name}/{one.name}" if len(nodes) > 1 else name) for one in nodes]
