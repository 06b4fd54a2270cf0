"""The flag that makes a daemon answer the service manager."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from nodelint.core.data import table
from nodelint.core.edits import Edit, Splice
from nodelint.core.records import NamedTuple
from nodelint.core.values import UNKNOWN, Setting
from nodelint.core.words import Launch, Word
from nodelint.formats import go_values
from nodelint.models.windows.services import Service

if TYPE_CHECKING:
    from nodelint.models.kube_proxy import KubeProxy
    from nodelint.models.kubelet.model import Kubelet
    from nodelint.models.windows.model import Windows


class Switch(NamedTuple):
    program: str
    flag: str
    setting: Setting
    is_needed: bool  # nothing else answers for the daemon
    service: Service
    launch: Launch

    @property
    def name(self) -> str:
        """In the effect of a fix."""
        return "containerd.arguments" if self.program == "containerd" else f"{self.program}.flags.{self.flag}"

    def turn_on(self) -> list[Edit]:
        respelt: list[Edit] = [Splice(word.span, f"--{self.flag}") for word in _uses(self.launch, self.flag)]
        return respelt or self.launch.append(f"--{self.flag}")

    def remove(self) -> list[Edit]:
        return [edit for word in _uses(self.launch, self.flag) for edit in word.remove()]


def switches(windows: Windows, kubelet: Kubelet, kube_proxy: KubeProxy) -> Iterator[Switch]:
    """One for each daemon that is a service."""
    for program, flag in table("windows/facts")["service_switches"].items():
        start, launch = windows.start(program), windows.launch(program)
        if start and start.service and launch:
            model = {"kubelet": kubelet.flag, "kube-proxy": kube_proxy.flag}.get(program)
            setting = model(flag) if model else _read(launch, flag)
            yield Switch(program, flag, setting, start.answers_manager, start.service, launch)


def _uses(launch: Launch, flag: str) -> Sequence[Word]:
    return [word for word in launch.words if word.text.partition("=")[0] in (f"--{flag}", f"-{flag}")]


def _read(launch: Launch, flag: str) -> Setting:
    if not all(word.known or word.text.startswith("--") for word in launch.words):
        return UNKNOWN
    for word in _uses(launch, flag)[-1:]:
        value = go_values.boolean(word.text.partition("=")[2] or "true")
        return UNKNOWN if value is None else Setting(value, word.span)
    return Setting()
