"""What a script installs, by a package manager, a download or an installer, and the versions that it names."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from nodelint.core.data import table
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.words import Word
from nodelint.formats.shell.command import SHELLS, Command
from nodelint.formats.shell.effects import Effect

_VERSION = r"(?:[0-9]+:)?v?([0-9]{1,3}\.[0-9]{1,3})(?!\w)(\.[0-9]{1,3}(?![\w*]))?([~+]ds)?"
_PIN = rf"[=-]((?:[0-9]|v[0-9]|v?{UNKNOWN_TEXT}).*)"


class Install(NamedTuple):
    product: str  # such as kubeadm, containerd.io or k3s
    command: Command
    version: str = ""  # as written; empty for the newest


def installs_of(commands: Sequence[Command]) -> list[Install]:
    saved = {
        name: product
        for command in commands
        if (product := _fetched_installer(command))
        for name in (posixpath.basename(word.text) for word in (*command.operands, *_targets(command)))
    }
    return [one for command in commands for one in (*_packages(command), *_downloads(command), *_runs(command, saved))]


def stated_release(
    program: str, installs: Sequence[Install], commands: Sequence[Command], effects: Sequence[Effect]
) -> Release | None:
    """The most direct kind of statement counts. If those of one kind disagree, the version is open."""
    products = table("bootstrap/installs")["versions"][program]
    kinds = [[one.version for one in installs if one.product in names and one.version] for names in products]
    if patterns := table("bootstrap/installs").get(f"{program}_version_patterns"):
        texts = [one.content.text for one in effects if one.content]
        texts += [arg for command in commands if command.name not in ("sed", "grep") for arg in command.args]
        kinds += ([version for text in texts for version in re.findall(pattern, text)] for pattern in patterns)
    if program == "kubelet":
        kinds.append(list(_cluster_versions(commands)))
    for versions in filter(None, kinds):
        found = {_release(program, version) for version in versions}
        minors = {one.minor for one in found if one}
        if len(minors) > 1:
            return None
        if None not in found:
            return found.pop() if len(found) == 1 else Release.parse(program, minors.pop())
    return None


def option_values(command: Command, name: str) -> list[str]:
    """Of `--name=value` and `--name value`."""
    args = command.args
    joined = [arg.partition("=")[2] for arg in args if arg.startswith(f"{name}=")]
    return [*joined, *(value for option, value in zip(args, args[1:]) if option == name)]


def _release(program: str, text: str) -> Release | None:
    match = re.match(_VERSION, text.removeprefix("stable-"))
    return Release.parse(program, "".join(match.groups(""))) if match else None


def _packages(command: Command) -> Iterator[Install]:
    facts, operands = table("bootstrap/installs"), [word.text for word in command.operands]
    if command.name not in facts["package_managers"] or not set(facts["install_verbs"]) & set(operands):
        return
    for operand in operands:
        for pattern, product in facts["packages"].items():
            if match := re.fullmatch(rf"(?:{pattern})(?:{_PIN})?", operand):
                yield Install(product, command, match[1] or "")


def _downloads(command: Command) -> Iterator[Install]:
    facts = table("bootstrap/installs")
    for arg in command.args if command.name in (*facts["downloaders"], *facts["package_managers"]) else ():
        for pattern, product in facts["downloads"].items():
            if match := re.search(pattern, arg[:500]):
                yield Install(product, command, match[1])


def _targets(command: Command) -> list[Word]:
    return [redirect.target for redirect in command.redirects if redirect.is_output]


def _fetched_installer(command: Command) -> str | None:
    facts = table("bootstrap/installs")
    text = " ".join(command.args) if command.name in facts["downloaders"] else ""
    return next((product for pattern, product in facts["installers"].items() if re.search(pattern, text)), None)


def _runs(command: Command, saved: dict[str, str]) -> Iterator[Install]:
    """The installer of k3s or RKE2: from a pipe, from a file that was fetched, or known by its variables."""
    is_shell, environment = command.name in SHELLS, command.environment
    if not is_shell and not command.name.endswith(".sh") and command.name not in saved:
        return
    scripts = [posixpath.basename(word.text) for word in command.operands[:1]] if is_shell else [command.name]
    fetched = _fetched_installer(command.piped_from) if command.piped_from and is_shell else None
    named = (match[1].lower() for name in command.assigned if (match := re.match(r"INSTALL_(K3S|RKE2)_", name)))
    product = fetched or next((saved[name] for name in scripts if name in saved), None) or next(named, None)
    if product:
        given = (environment.get(f"INSTALL_{product.upper()}_{name}") for name in ("VERSION", "CHANNEL"))
        yield Install(product, command, next((one.text for one in given if one and one.text), ""))


def _cluster_versions(commands: Sequence[Command]) -> Iterator[str]:
    for command in commands:
        if command.name == "kubeadm" and "init" in command.args:
            yield from option_values(command, "--kubernetes-version")
