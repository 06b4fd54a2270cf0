"""Which input a file belongs to, and the nodes that it describes."""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

from nodelint.core.items import ParseError
from nodelint.core.source import File
from nodelint.formats import wrapping
from nodelint.inputs import file_names
from nodelint.inputs.candidate import Candidate, Neighbours
from nodelint.inputs.input import Evidence, Input
from nodelint.inputs.kinds import all_inputs, input_of
from nodelint.models.described import Described
from nodelint.models.machine import GivenFile
from nodelint.roots.tree import Tree


def kind_of(file: File, neighbours: Neighbours | None = None, is_named: bool = True) -> str | None:
    """None for a file that no input claims. One that the user has not named must also be plainly about nodes."""
    if file_names.is_foreign(file.name):
        return None
    candidate = Candidate(file, neighbours)
    owner = claimant(candidate)
    if is_named:
        owner = owner or _by_patterns(candidate)
    return owner.kind_of(file) if owner and (is_named or owner.is_about_nodes(candidate)) else None


def claimant(candidate: Candidate) -> Input | None:
    text = candidate.source.text
    asked = (one for one in all_inputs() if not one.words or any(word in text for word in one.words))
    return next((one for one in asked if one.claims(candidate)), None)


def _by_patterns(candidate: Candidate) -> Input | None:
    """Only a file that does not parse is told by what it contains."""
    rows = ((one, *row) for evidence in Evidence for one in all_inputs() for row in one.patterns if row[0] is evidence)
    owner = next((one for one, _, pattern in rows if candidate.has(pattern)), None)
    return None if owner is None or candidate.parses else owner


def nodes_in(kind: str, candidate: Candidate) -> list[Described] | None:
    """Each with a name that no other in the file has. None for a file that is a part of a node."""
    found = input_of(kind).describe(candidate)
    if found is None:
        return None
    seen: Counter[str] = Counter()
    nodes = []
    for one in (_by_its_user_data(node, candidate) for node in found):
        seen[one.name] += 1
        nodes.append(one if seen[one.name] == 1 else one._replace(name=f"{one.name}[{seen[one.name]}]"))
    return nodes


def _by_its_user_data(node: Described, candidate: Candidate) -> Described:
    """An instance may be handed a config for Ignition or Talos, where another gets one for cloud-init."""
    if len(node.user_data) != 1 or node.distribution:
        return node
    try:
        inner = candidate.embedded(wrapping.unwrap(node.user_data[0]))
    except ParseError:
        return node
    for owner in (one for one in all_inputs() if one.may_be_user_data):
        for own in owner.describe(inner) or () if owner.claims(inner) else ():
            versions, linked = {**node.versions, **own.versions}, [*node.linked, *own.linked]
            own = own._replace(versions=versions, linked=linked, skipped=[*node.skipped, *own.skipped])
            return own._replace(name=node.name, other_texts=node.other_texts)
    return node


def described_in(tree: Tree, given: GivenFile) -> Described:
    """The node as this tree has it. Of one that an edit has taken away, nothing is left."""
    if given.description and given.description.holds_in(tree):
        return given.description.node
    nodes = _nodes_in(_Contents(tree), given.path, given.kind)
    return next((one for one in nodes if one.name == given.group), Described(given.kind))


class _Contents:
    """Equal for the trees of all nodes of one file, until a fix is laid over one of them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._key = (tree.root, frozenset(tree.overlay.items()))

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Contents) and self._key == other._key


@lru_cache(maxsize=8)
def _nodes_in(contents: _Contents, path: str, kind: str) -> list[Described]:
    """Made once for all nodes and versions."""
    file = contents.tree.read(path)
    return (nodes_in(kind, Candidate(file, Neighbours(contents.tree))) if file else None) or []
