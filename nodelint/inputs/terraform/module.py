"""The files of one directory as a module, and what the names in its expressions refer to."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from itertools import chain

from nodelint.core.items import Item, Member, ParseError
from nodelint.core.layers import shared
from nodelint.core.source import Source
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.formats.hcl import syntax, types
from nodelint.formats.hcl.evaluator import Evaluator, Scope
from nodelint.formats.hcl.syntax import Block
from nodelint.formats.hcl.values import OPEN, Namespace, unknown
from nodelint.inputs.candidate import Candidate
from nodelint.inputs.terraform import rendering
from nodelint.inputs.terraform.body import Body

_DEEPEST_CALL = 8


class Module:
    """`start` is a file of the root module. A called module has its directory from there, and its call."""

    def __init__(
        self, start: Candidate, folder: str = ".", call: Body | None = None, depth: int = 0, takes_else: bool = False
    ) -> None:
        self.start = start
        self.folder = folder
        self._call = call
        self._depth = depth
        self._is_packer = start.name.endswith(".hcl")
        self.evaluator: Evaluator = call.evaluator if call else Evaluator(self._read, takes_else)
        self._shared_as = call.shared_as if call else ""
        self.scope = Scope({}, self._names_for(self._shared_as))
        self.errors: list[ParseError] = []
        self._values: dict[tuple[object, ...], Item] = {}

    @cached_property
    def files(self) -> dict[Source, Block]:
        """Those that parse."""
        found = self.start.siblings(*((".pkr.hcl",) if self._is_packer else (".tf", ".tofu")), folder=self.folder)
        names = {one.name for one in found}
        # OpenTofu prefers x.tofu to x.tf.
        read = [one for one in found if f"{one.name[:-3]}.tofu" not in names]
        return dict(self._parsed(read if self._call else [*read, self.start]))

    def _parsed(self, files: Sequence[Candidate]) -> Iterator[tuple[Source, Block]]:
        for one in files:
            try:
                yield one.file, syntax.parse(one.file)
            except ParseError as error:
                self.errors.append(error)

    def bodies(self, block_type: str, *labels: str) -> list[Body]:
        """The blocks whose first labels are these, in all files."""
        return [self.body(block) for block in self._index.get((block_type, *labels), ())]

    def body(self, block: Block) -> Body:
        in_module = f"the module {self.folder}" if self._call else ""
        return Body(block, self.scope, self.evaluator, self._names_for, in_module, self._shared_as)

    def called(self, call: Body) -> Module | None:
        """The module of a `module` block, if it is in a directory nearby."""
        source = call.text("source")
        if not source.startswith(("./", "../")) or self._depth == _DEEPEST_CALL:
            return None
        self.evaluator.spend(5_000, call.block.span)
        return Module(self.start, posixpath.normpath(f"{self.folder}/{source}"), call, self._depth + 1)

    def mentions(self, reference: str) -> int:
        """How often something such as `local.name` is referred to."""
        return self._references[reference]

    @cached_property
    def _references(self) -> Counter[str]:
        return Counter(chain.from_iterable(map(_references_in, self.files)))

    @cached_property
    def _index(self) -> dict[tuple[str, ...], list[Block]]:
        index: dict[tuple[str, ...], list[Block]] = {}
        for key, block in chain.from_iterable(map(_keyed_blocks, self.files)):
            index.setdefault(key, []).append(block)
        return index

    def _read(self, path: str) -> Source | None:
        found = self.start.beside(path)
        if found is None:
            return None
        is_shared = sum(file.text.count(found.name) for file in self.files) != 1
        return shared(found.file, f"the file {found.name}") if is_shared else found.file

    def _names_for(self, shared_as: str) -> Item:
        return Namespace(partial(self._look_up, shared_as))

    def _look_up(self, shared_as: str, name: str) -> Item:
        """`shared_as` is that of the block which asks."""
        if name == "path":
            return Item.of({"module": self.folder, "root": ".", "cwd": "."})
        if name == "data":
            return Namespace(lambda kind: Namespace(partial(self._once, self._resource, shared_as, "data", kind)))
        if name in ("var", "local", "module"):
            work_out = {"var": self._variable, "local": self._local, "module": self._outputs}[name]
            return Namespace(partial(self._once, work_out, shared_as))
        return Namespace(partial(self._once, self._resource, shared_as, "resource", name))

    def _once(self, work_out: Callable[..., Item], shared_as: str, *names: str) -> Item:
        key = (work_out.__name__, bool(shared_as), *names)
        if key not in self._values:
            self._values[key] = unknown()  # for a value that depends on itself
            self._values[key] = work_out(shared_as, *names)
        return self._values[key]

    def _if_repeated(self, reference: str) -> str:
        return reference if self.mentions(reference) > 1 else ""

    def _local(self, shared_as: str, name: str) -> Item:
        shared_as = self._if_repeated(f"local.{name}") or shared_as
        if blocks := self.bodies("local", name):  # Packer has a block for one local.
            return _defined(shared_as, blocks, "expression")
        return _defined(shared_as, self.bodies("locals", name), name)

    def _variable(self, shared_as: str, name: str) -> Item:
        shared_as = self._if_repeated(f"var.{name}") or shared_as
        declared = self.bodies("variable", name)
        givers = [self._call] if self._call else [*self.bodies("variables", name), *self._variable_files]
        is_given = any(name in giver.block.attributes for giver in givers)
        item = _defined(shared_as, givers, name) if is_given else Item.of(None)
        if not is_given or (item.kind == "null" and any(body.text("nullable") == "false" for body in declared)):
            item = _defined(shared_as, declared, "default")
            if item.scalar == "" and (is_given or not self._call):
                return unknown()  # Such a default is there to be replaced.
        constraint = next((body.block.attributes["type"] for body in declared if "type" in body.block.attributes), None)
        evaluate = partial(self.evaluator.value, scope=self.scope)
        return types.conform(item, constraint.expression(), evaluate) if constraint else item

    @cached_property
    def _variable_files(self) -> list[Body]:
        """Those that are loaded without an option, in their order."""
        named = None if self._is_packer else self.start.beside("terraform.tfvars")
        automatic = self.start.siblings(".auto.pkrvars.hcl" if self._is_packer else ".auto.tfvars")
        return [self.body(block) for _, block in self._parsed([named, *automatic] if named else automatic)]

    def _resource(self, shared_as: str, mode: str, kind: str, name: str) -> Item:
        is_repeated = self.mentions(f"{kind}.{name}") > 1
        bodies = [body.sharing(body.address if is_repeated else shared_as) for body in self.bodies(mode, kind, name)]
        return _repeated(bodies, lambda body: Namespace(partial(rendering.attribute, body)))

    def _outputs(self, shared_as: str, name: str) -> Item:
        def outputs(call: Body) -> Item:
            module = self.called(call)
            return Namespace(partial(module._once, module._output, call.shared_as)) if module else unknown()

        shared_as = self._if_repeated(f"module.{name}") or shared_as
        return _repeated([call.sharing(shared_as) for call in self.bodies("module", name)], outputs)

    def _output(self, shared_as: str, name: str) -> Item:
        return _defined(shared_as, self.bodies("output", name), "value")


@lru_cache(maxsize=128)
def _references_in(file: Source) -> list[str]:
    return re.findall(r"(?<![\w-])(?=(\w+\.[\w-]+))", file.text)


@lru_cache(maxsize=128)
def _keyed_blocks(file: Source) -> list[tuple[tuple[str, ...], Block]]:
    """Each block under every name that `bodies` may be asked for."""
    found = []
    for block in syntax.parse(file).blocks:
        keys = [(block.type, *block.labels[:count]) for count in range(len(block.labels) + 1)]
        keys += [(block.type, name) for name in block.attributes if block.type in ("locals", "variables")]
        found += [(key, block) for key in keys]
    return found


def _defined(shared_as: str, bodies: Sequence[Body], attribute: str) -> Item:
    """The last definition counts, as in an override file."""
    body = next((body for body in reversed(bodies) if attribute in body.block.attributes), None)
    return unknown() if body is None else body.sharing(shared_as).get(attribute) or Item.of(None)


def _repeated(bodies: Sequence[Body], value_of: Callable[[Body], Item]) -> Item:
    """A block as an expression sees it: by itself, in a list with `count`, or in a mapping with `for_each`."""
    if not bodies:
        return unknown()
    attributes, instances = bodies[0].block.attributes, bodies[0].instances()
    if "for_each" in attributes:
        return Item.mapping(Member(instance.key or UNKNOWN_TEXT, value_of(instance)) for instance in instances)
    if "count" in attributes:
        return Item.sequence(map(value_of, instances), style=OPEN if instances else "")
    return value_of(bodies[0])
