"""A node as a file of an infrastructure repository describes it: a node group, a launch template, a machine config."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from nodelint.core.findings import Skipped
from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span
from nodelint.core.words import Word
from nodelint.roots.tree import FOLDER, Changes, Tree


class UnusedArgument(NamedTuple):
    """One that a tool takes for a node group, and leaves out of its user data."""

    name: str
    span: Span | None
    condition: str  # such as "with ami_type AL2_x86_64"
    remedy: str


class Described(NamedTuple):
    """Every text in it leads back, layer by layer, to the user's file."""

    kind: str  # of the input that reads `document`; one that is embedded in another format keeps its own
    name: str = ""  # of the group in its file. No fix may change it
    document: Item | None = None  # for the rules about the format's own fields
    related: Sequence[Item] = ()  # further documents that those rules need, such as the NodePools of a class
    os: str = "linux"
    distribution: str | None = None  # None leaves it to the user data to tell
    versions: Mapping[str, str] = {}  # by program, as the file states them. One that is no version is left out
    user_data: Sequence[Source] = ()  # each in any wrapping, with its placeholders rendered
    files: Mapping[str, Source] = {}  # by their paths on the node; they are there before the user data runs
    kubelet_flags: Sequence[Word] = ()  # they follow those of the kubelet's unit
    kubelet_config: Source | None = None  # a whole KubeletConfiguration
    linked: Sequence[File] = ()  # other files that are checked as parts of this node, and so are no nodes themselves
    unused_arguments: Sequence[UnusedArgument] = ()
    unjoined_image: Span | None = None  # an image of the owner's choice, for which nothing writes the step that joins
    is_evaluated: bool = False  # its input has rendered every template with the real values
    other_texts: Callable[[], Mapping[str, object]] = dict  # what each other node of its file gets, by its name
    skipped: Sequence[Skipped] = ()
    error: ParseError | None = None  # why the rest of its file cannot be read, for the rules of its format


class Description:
    """A node with the files that it was derived from. Only with other files need it be derived again."""

    def __init__(self, node: Described, files: Changes) -> None:
        self.node = node
        self._files = files

    def holds_in(self, tree: Tree) -> bool:
        laid = {path: entry for path, entry in tree.overlay.items() if entry is not FOLDER}
        return tree.root is None and laid == self._files
