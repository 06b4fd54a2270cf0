"""config.yaml and registries.yaml of k3s and RKE2."""

from __future__ import annotations

import posixpath
import re
from abc import ABC, abstractmethod

from nodelint.core.source import File
from nodelint.distributions.provisioner import provisioner_of
from nodelint.distributions.rancher.option_table import PROGRAMS, facts, names_of
from nodelint.distributions.rancher.provisioner import Rancher
from nodelint.formats import placeholders
from nodelint.formats.outline import Outline
from nodelint.inputs import file_names
from nodelint.inputs.candidate import Candidate
from nodelint.inputs.input import Input, Turn
from nodelint.models.node import Node
from nodelint.roots.tree import Changes, file_entry

_DIRECTORY = "(?:^|/)(?:k3s|rke2)/"
_DROP_IN = r"(?:^|/)config\.yaml\.d/([^/]+\.ya?ml)$"
_REGISTRY_KEYS = {"mirrors", "configs", "auths"}


def _path(file: File) -> str:
    return file_names.plain(file.name.replace("\\", "/"))


def _program_of(file: File) -> str:
    """By its place on the node; else by the keys that only one of them has; else by what its name or text mentions."""
    if place := re.search(r"rancher/(k3s|rke2)/(?:config\.yaml\.d/)?[^/]+$", _path(file)):
        return place[1]
    keys = Outline(placeholders.render(file).text.text).keys
    k3s, rke2 = (len(names_of(program).intersection(keys)) for program in PROGRAMS)
    if k3s != rke2:
        return "k3s" if k3s > rke2 else "rke2"
    mentioned = re.findall("k3s|rke2", _path(file).lower())
    return mentioned[-1] if mentioned else "rke2" if re.search(r"(?i)rke2|:9345|log-file=", file.text) else "k3s"


class _RancherFile(Input, ABC):
    turn = Turn.CONFIG
    sign_of_windows = r"^[^#\n]*(?:[ =\"'][Cc]:[\\/]|npipe:|windows-priorityclass)"

    def distribution_of(self, file: File) -> str:
        return _program_of(file)

    def place(self, node: Node, file: File) -> Changes:
        """With no root, it is laid for both programs, since another FILE may tell which of them the node runs."""
        provisioner = provisioner_of(node)
        if isinstance(provisioner, Rancher):
            return {self._path_for(provisioner, file): file_entry(file)}
        return {f"/etc/rancher/{program}/{self.slot(file)}": file_entry(file) for program in PROGRAMS}

    @abstractmethod
    def _path_for(self, provisioner: Rancher, file: File) -> str:
        """Where this node reads the file."""

    def unused_because(self, node: Node, file: File) -> str | None:
        provisioner = provisioner_of(node)
        if not isinstance(provisioner, Rancher):
            return "the node runs neither k3s nor RKE2"
        path = self._path_for(provisioner, file)
        return None if node.tree.is_file(path) else f"{node.distribution.name} is told to read {path}"


class RancherConfig(_RancherFile):
    kind = "k3s-config"

    def claims(self, candidate: Candidate) -> bool:
        path = _path(candidate.file)
        is_in_place = re.search(rf"rancher/(?:k3s|rke2)/config\.yaml$|{_DIRECTORY}config\.yaml\.d/[^/]+\.ya?ml$", path)
        if is_in_place and candidate.source is candidate.file:
            return True
        keys = candidate.outline.keys
        own = names_of().intersection(keys)
        if not own or "kind" in keys or "apiVersion" in keys:
            return False
        if own.difference(facts()["also_in_other_programs"]):
            return len(own) * 2 >= len(keys)
        is_named = re.search(r"(?:k3s|rke2)(?:[^/]*/)*[^/]*(?:config|server|agent)[^/]*$", path.lower())
        return bool(is_named) and len(own) * 2 > len(keys) and "_" not in "".join(keys)

    def slot(self, file: File) -> str:
        return f"config.yaml.d/{posixpath.basename(_path(file))}" if re.search(_DROP_IN, _path(file)) else "config.yaml"

    def _path_for(self, provisioner: Rancher, file: File) -> str:
        return provisioner.agent.options.config_path + self.slot(file).removeprefix("config.yaml")


class RancherRegistries(_RancherFile):
    kind = "k3s-registries"
    words = ("mirror", "config")

    def claims(self, candidate: Candidate) -> bool:
        if re.search(rf"{_DIRECTORY}registries\.yaml$", _path(candidate.file)) and "kind" not in candidate.outline.keys:
            return bool(_REGISTRY_KEYS.intersection(candidate.outline.keys)) or "rancher/" in candidate.file.name
        keys = set(candidate.outline.keys)
        if not keys or not keys <= _REGISTRY_KEYS:
            return False
        is_named = "registries" in candidate.plain_name and candidate.has(r"\b(?:endpoints?|tls|auth)\W?:")
        return is_named or ("mirrors" in keys and candidate.has(r"\bendpoint\W?:"))

    def slot(self, file: File) -> str:
        return "registries.yaml"

    def _path_for(self, provisioner: Rancher, file: File) -> str:
        return provisioner.agent.registries.path
