"""Site policies: JSON Schema assertions over the effective settings."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from jsonschema import Draft7Validator, ValidationError

from nodelint.core.data import table
from nodelint.core.findings import Finding, Severity, Where, locate
from nodelint.core.masking import mask_value
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.core.values import UNKNOWN, Setting, spell
from nodelint.models.node import Node
from nodelint.models.runtimes.containerd.names import NAMES, RUNTIME_NAMES
from nodelint.settings import file_settings

PREFIX = "policy:"
Path = tuple[str, ...]


class Policy(NamedTuple):
    rule: str
    setting: str  # a program, then perhaps the name of one of its settings, with * for any text
    schema: Any
    severity: Severity
    reason: str
    span: Span | None

    def check(self, node: Node) -> Iterator[Finding]:
        program, _, name = self.setting.partition(".")
        if program == "files":
            yield from self._check_files(node, name)
            return
        if node.launch(program) is None:
            return
        settings: dict[str, Setting] = getattr(node, program).settings
        values = _named(name, settings) if name else {(): self._whole(settings)}
        # A setting that is not there is null, so a policy can demand it.
        absent = {} if "*" in name else {(name,): Setting() if _is_complete(node, program) else UNKNOWN}
        findings = [finding for path, one in (values or absent).items() for finding in self._judge(node, path, one)]
        if not values and not findings:
            meant = nearest(name, settings)
            self._skip(node, f"{program} has no setting {name} here" + (f"; did you mean {meant}?" if meant else ""))
        yield from findings

    def _check_files(self, node: Node, name: str) -> Iterator[Finding]:
        if node.launch("kubelet") and not node.has_root:
            self._skip(node, "only a root tells the modes and owners of files")
        for path, setting in file_settings.file_settings(node, name).items():
            if not setting.known:
                self._skip(node, f"the mode and owner of {path} are unknown")
            elif error := next(Draft7Validator(self.schema).iter_errors(setting.value), None):
                yield self._breach(f"the {name.partition('.')[2]} of {path} is {setting}", error, path, path)

    def _whole(self, settings: dict[str, Setting]) -> Setting:
        """All of a program's settings as one object, unless the schema names one that is unknown."""
        text = json.dumps(self.schema, default=str)
        if any(json.dumps(name) in text for name, one in settings.items() if not one.known):
            return UNKNOWN
        return Setting({name: one.value for name, one in settings.items() if one.value is not None})

    def _judge(self, node: Node, path: Path, setting: Setting) -> Iterator[Finding]:
        if not setting.known:
            self._skip(node, f"the value of {self.setting} is unknown")
            return
        errors = Draft7Validator(self.schema).iter_errors(json.loads(json.dumps(setting.value, default=str)))
        for inner, error in {tuple(map(str, error.absolute_path)): error for error in errors}.items():
            yield self._finding(node, (*path, *inner), error)

    def _finding(self, node: Node, path: Path, error: ValidationError) -> Finding:
        program = self.setting.partition(".")[0]
        name, origin = ".".join((program, *path)), _origin(node, program, path)
        value = spell(mask_value(name, error.instance)) + ("" if isinstance(origin, Span) else " by default")
        state = "is not set" if error.instance is None else f"is {value}"
        if isinstance(error.instance, dict) and len(value) > 200:
            state = "has other settings"
        return self._breach(f"{name} {state}", error, name, origin)

    def _breach(self, state: str, error: ValidationError, subject: str, origin: Where) -> Finding:
        demand = f"{error.validator} = {spell(error.validator_value)}" if error.validator else "its absence"
        return Finding(
            f"{state}, but site policy demands {demand}" + (f": {self.reason}" if self.reason else ""),
            subject=subject,
            at=origin,
            related=[(self.span, "the policy")],
            severity=self.severity,
            rule=self.rule,
        )

    def _skip(self, node: Node, reason: str) -> None:
        node.skip(f"{self.rule} ({locate(self.span)})", reason)


def misspelt_setting(setting: str) -> tuple[str, Collection[str]] | None:
    """The part of a setting's name that no version has, and the names that could stand there."""
    program, _, name = setting.partition(".")
    if program == "files":
        return None if name in file_settings.NAMES else (name, file_settings.NAMES)
    if program not in ("containerd", "kubelet"):
        return program, ("containerd", "kubelet", "files")
    if not name or "*" in name.rpartition(".")[2]:
        return None
    if program == "kubelet":
        fields = table("kubelet/releases")["fields"]
        maps = (field for field in fields if not any(other.startswith(f"{field}.") for other in fields))
        is_known = "*" in name or name in fields or any(name.startswith(f"{field}.") for field in maps)
        return None if is_known else (name, fields)
    # containerd's own keys are open-ended, so only the names that nodelint gives can be judged.
    if name.startswith("runtimes."):
        field = name.rpartition(".")[2]
        return None if field in RUNTIME_NAMES else (field, RUNTIME_NAMES)
    return (name, NAMES) if name not in NAMES and "." not in name and nearest(name, NAMES) else None


def _is_complete(node: Node, program: str) -> bool:
    """Whether a setting that the model lacks is surely absent, and not merely unknown or newer than this version."""
    return program == "containerd" and node.containerd.sandbox_image.known and node.containerd.root.known


def _named(pattern: str, settings: dict[str, Setting]) -> dict[Path, Setting]:
    """The settings that a pattern names, or the values inside them."""
    found: dict[Path, Setting] = {(name,): one for name, one in settings.items() if fnmatchcase(name, pattern)}
    holder, _, rest = pattern.partition(".")
    if found or holder not in settings or not rest:
        return found
    if not settings[holder].known:
        return {(holder, rest): UNKNOWN}
    inside = {path: value for path, value in _inside(settings[holder].value) if fnmatchcase(".".join(path), rest)}
    # A map's entry that is not there, such as a feature gate, is null.
    values = inside or ({} if "*" in rest else {(rest,): None})
    return {(holder, *path): Setting(value) for path, value in values.items()}


def _inside(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*path, key), inner
        yield from _inside(inner, (*path, key))


def _origin(node: Node, program: str, path: Path) -> Where:
    """Where the value was set; for a default, the file in which it would be."""
    model = getattr(node, program)
    settings: Sequence[Setting] = [model.settings.get(name, Setting()) for name in path[:1]]
    if program == "kubelet":
        settings = [model.setting(*path[:length]) for length in range(len(path), 0, -1)]
    setting = next((one for one in settings if one.value is not None), Setting())
    if locate(setting.span):
        return setting.span
    files = filter(None, map(node.tree.read, model.files))
    return next((place.path for file in files if (place := file.locate(0, 0))), None)
