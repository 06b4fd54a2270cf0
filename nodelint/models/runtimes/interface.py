"""What the rest of nodelint asks of a container runtime. The defaults describe one that is not modelled."""

from __future__ import annotations

from collections.abc import Mapping

from nodelint.core.edits import Edit
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release
from nodelint.core.values import UNKNOWN, Setting
from nodelint.core.words import Launch

USUAL_CNI_FOLDER = Setting("/etc/cni/net.d")


class CniSettings(NamedTuple):
    folder: Setting = USUAL_CNI_FOLDER
    bin_dirs: Setting = UNKNOWN
    most_configs: int = 1  # no limit if it is below 1
    needs_loopback: bool = False
    default_network: str = ""  # picks a config by its network's name


class Runtime:
    name = "the runtime"  # as messages call it
    unit = ""
    # It checks each CNI config and its plugins as it loads them, and passes over one that fails.
    validates_cni_configs = False

    def __init__(self, launch: Launch | None = None) -> None:
        self.launch = launch

    @property
    def release(self) -> Release | None:
        """None where its versions are not modelled."""
        return None

    @property
    def starts(self) -> bool | None:
        """Whether it comes up and serves CRI; None if that is unknown."""
        return None

    @property
    def address(self) -> Setting:
        """The socket or pipe on which it listens."""
        return UNKNOWN

    @property
    def cgroup_driver(self) -> Setting:
        """That of its default handler."""
        return UNKNOWN

    @property
    def sandbox_image(self) -> Setting:
        return UNKNOWN

    @property
    def snapshotter(self) -> Setting:
        """What keeps the layers of images, by containerd's name for it."""
        return UNKNOWN

    @property
    def handlers(self) -> Mapping[str, Setting]:
        """Each handler that is known, with the program that its config names."""
        return {}

    @property
    def default_handler(self) -> Setting:
        return UNKNOWN

    @property
    def cni(self) -> CniSettings:
        return CniSettings()

    @property
    def config_paths(self) -> list[str]:
        """Its configs, and patterns for the drop-ins that it would read."""
        return []

    @property
    def data_folder(self) -> str | None:
        return None

    def set_cni_bin_dir(self, folder: str) -> list[Edit]:
        """Edits that make it look for CNI plugins there; none if nodelint cannot edit its config."""
        return []
