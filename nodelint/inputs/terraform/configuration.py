"""The nodes that the blocks of a Terraform file describe."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial

from nodelint.core.findings import Skipped
from nodelint.core.items import Item
from nodelint.core.source import File, Source
from nodelint.formats.hcl import encoding, syntax, values
from nodelint.formats.hcl.syntax import Block
from nodelint.inputs import eks_group
from nodelint.inputs.candidate import Candidate
from nodelint.inputs.terraform import eks_module, machines, provisioners, rendering, user_data
from nodelint.inputs.terraform.body import Body
from nodelint.inputs.terraform.machines import Group
from nodelint.inputs.terraform.module import Module
from nodelint.models.described import Described

# Arguments that may hold a manifest, or a file that a machine will read as its user data.
_DOCUMENTS = ("yaml_body", "manifest", "content", "data", "config_patches")
_MAPS = ("metadata", "extended_metadata", "extra_config", "config", "data")  # in which user data is one entry
_ELSE = " (else)"
_EKS_IMAGE = r"^amazon-eks-|/aws/service/eks/optimized-ami/|bottlerocket.aws-k8s"


def describe(candidate: Candidate) -> list[Described]:
    """Raises ParseError."""
    blocks = syntax.parse(candidate.file).blocks
    module = Module(candidate)
    nodes = list(_Search(module).nodes(blocks))
    if module.evaluator.has_chosen:
        first = set(map(_content, nodes))
        others = _Search(Module(candidate, takes_else=True)).nodes(blocks)
        nodes += [one._replace(name=one.name + _ELSE) for one in others if _content(one) not in first]
    unread = [(error.span, f"{error}, so what it defines is unknown") for error in module.errors]
    unread += module.evaluator.unread.items()
    skipped = [Skipped(str(span.locate()), reason) for span, reason in unread]
    nodes = [one._replace(other_texts=partial(_other_texts, nodes, one.name)) for one in nodes]
    if not nodes and skipped and user_data.is_for_a_node([candidate.file]):
        return [Described("terraform", skipped=skipped)]
    return [one._replace(skipped=[*one.skipped, *skipped]) for one in nodes[:1]] + nodes[1:]


class _Search:
    def __init__(self, module: Module, outer: _Search | None = None) -> None:
        self._module = module
        self._outer = outer

    def nodes(self, blocks: Iterable[Block]) -> Iterator[Described]:
        for block in blocks:
            if block.type == "module" and len(block.labels) == 1:
                find = self._in_call
            elif block.type in ("resource", "data") and len(block.labels) == 2 and _may_describe_nodes(block):
                find = self._in_resource
            else:
                continue
            yield from _distinct(node for body in self._module.body(block).instances() for node in find(body))

    @cached_property
    def _cluster_version(self) -> str:
        stated = [body.text("version") for body in self._module.bodies("resource", "aws_eks_cluster")]
        calls = (body for body in self._module.bodies("module") if eks_module.is_called_by(self._module, body))
        stated += filter(None, map(eks_module.version_of, calls))
        return machines.sole(stated) if stated or not self._outer else self._outer._cluster_version

    def _in_call(self, call: Body, /) -> Iterator[Described]:
        if eks_module.is_called_by(self._module, call):
            yield from eks_module.groups(self._module, call, self._cluster_version)
        elif inner := self._module.called(call):
            search = _Search(inner, self)
            for file, root in inner.files.items():
                # Checked with its arguments, the file need not be checked without them.
                own = [file] if isinstance(file, File) else []
                for node in search.nodes(root.blocks):
                    yield node._replace(name=f"{call.address}.{node.name}", linked=[*node.linked, *own])
        else:
            # A module elsewhere may take a fragment, and put the rest around it.
            for text in _all_texts(call.mapping(*call.block.attributes)):
                if user_data.starts_as_user_data(user_data.unwrapped(text)):
                    yield from machines.machine(call.address, text, self._cluster_version)

    def _in_resource(self, body: Body, /) -> Iterator[Described]:
        kind, name = body.block.labels
        if any(self._module.mentions(f"{name}.{key}") for key in body.block.attributes if _may_hold_text(key)):
            body = body.sharing(body.address)
        if kind in (*rendering.CLOUD_INIT_TYPES, rendering.TEMPLATE_TYPE):
            texts = [] if self._is_used(body) else _texts(rendering.attribute(body, "rendered"))
            texts = [text for text in texts if user_data.starts_as_user_data(user_data.unwrapped(text))]
        else:
            texts = [text for item in _user_data_in(body) for text in _texts(item)]
        for text in _documents_in(body):
            if user_data.starts_as_user_data(text):
                texts += [] if text in texts else [text]
            else:
                document = self._module.start.embedded(user_data.unwrapped(text))
                yield from machines.in_document(body.address, document, self._manifests(), self._cluster_version)
        for text in texts:
            yield from machines.machine(body.address, text, self._cluster_version, self._group(body))
        yield from provisioners.machine(self._module.start, body.address, provisioners.of(body))

    def _is_used(self, body: Body) -> bool:
        """By more than an output. It is then checked where it is used."""
        reference = ".".join(body.block.labels)
        in_outputs = sum(output.written("value").count(f"{reference}.") for output in self._module.bodies("output"))
        return self._module.mentions(reference) > in_outputs

    def _manifests(self) -> Iterator[Candidate]:
        for kind in ("kubectl_manifest", "kubernetes_manifest"):
            for body in (one for block in self._module.bodies("resource", kind) for one in block.instances()):
                yield from (self._module.start.embedded(user_data.unwrapped(text)) for text in _documents_in(body))

    def _image_names(self, machine: Body, argument: str) -> Iterator[str]:
        """What the machine's image is looked up by."""
        yield machine.text(argument)
        if lookup := re.fullmatch(r"(?:\w+\()?data\.(\w+)\.([\w-]+)\.\w+\)?", machine.written(argument)):
            for source in self._module.bodies("data", *lookup.groups()):
                names = [source.get("name"), *(one.get("values") for one in source.nested("filter"))]
                yield from (str(one.scalar) for name in names if name for one in (name, *name.items))

    def _group(self, template: Body) -> Group | None:
        """With an image of the template's own, EKS adds nothing to the user data."""
        if argument := next((name for name in ("image_id", "ami") if name in template.block.attributes), None):
            names = (name for name in self._image_names(template, argument) if re.search(_EKS_IMAGE, name))
            return next((Group(name, eks_group.version_in(name) or "", is_managed=False) for name in names), None)
        reference = rf"\b{re.escape('.'.join(template.block.labels))}(?![\w-])"
        for group in self._module.bodies("resource", "aws_eks_node_group"):
            if any(
                re.search(reference, one.written("id") + one.written("name")) for one in group.nested("launch_template")
            ):
                return Group(group.text("ami_type"), group.text("version"))
        return None


def _may_describe_nodes(resource: Block) -> bool:
    """Most do not, and their `count` and `for_each` need not be worked out."""
    if resource.labels[0] in (*rendering.CLOUD_INIT_TYPES, rendering.TEMPLATE_TYPE):
        return True
    blocks = [resource]
    for block in blocks:
        blocks += block.blocks
    return any("provisioner" in (one.type, *one.labels) or any(map(_may_hold_text, one.attributes)) for one in blocks)


def _may_hold_text(argument: str) -> bool:
    return argument in (*_DOCUMENTS, *_MAPS) or re.fullmatch(user_data.ARGUMENT, argument) is not None


def _user_data_in(body: Body) -> Iterator[Item]:
    for name in body.block.attributes:
        is_own = re.fullmatch(user_data.ARGUMENT, name)
        if (is_own or name in _MAPS) and (item := body.get(name)):
            yield from [item] if is_own else user_data.entries_of(item)
    for inner in body.nested():
        yield from _user_data_in(inner)


def _documents_in(body: Body) -> Iterator[Source]:
    if body.block.labels[0] in rendering.CLOUD_INIT_TYPES:
        return
    for one in (body, *body.nested("source_raw")):
        # What a called module makes is checked in that module.
        own = (name for name in _DOCUMENTS if not re.match(r"(?:\w+\()*module\.", one.written(name)))
        for name, item, _ in one.mapping(*own).members:
            if name == "manifest" and item.kind == "mapping":
                yield encoding.as_yaml(item)
            else:
                yield from (text for inner in (item, *item.items) for text in _texts(inner))


def _texts(item: Item) -> list[Source]:
    """A string, and those that an unknown condition may give in its place."""
    is_text = item.kind == "string" and not values.is_unknown(item) and item.scalar.strip()
    return ([values.text_of(item).source] if is_text else []) + (_texts(item.overrode) if item.overrode else [])


def _all_texts(item: Item) -> Iterator[Source]:
    yield from _texts(item)
    for inner in (*item.items, *(member.value for member in item.members)):
        yield from _all_texts(inner)


def _content(node: Described) -> object:
    texts = (*node.user_data, *node.files.values())
    return (*((text.text, text.span().locate()) for text in texts), *node.versions.values(), repr(node.document))


def _other_texts(nodes: Sequence[Described], own: str) -> dict[str, list[str]]:
    """The other result of a condition is for the same machine."""
    found: dict[str, list[str]] = {}
    for node in (one for one in nodes if one.name.removesuffix(_ELSE) != own.removesuffix(_ELSE)):
        texts = [text.text for text in (*node.user_data, *node.files.values())]
        found.setdefault(node.name, []).extend([*texts, repr(node.document)])
    return found


def _distinct(nodes: Iterable[Described]) -> Iterator[Described]:
    """Instances of `for_each` that get the same text from the same places are one node."""
    seen: dict[object, str] = {}
    for node in nodes:
        key = node.name.partition('["')[2].partition('"]')[0]
        if seen.setdefault(_content(node), key) == key:
            yield node
