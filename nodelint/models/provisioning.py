"""What the models need to know of the way in which a node is built."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from nodelint.core.records import NamedTuple
from nodelint.core.values import UNKNOWN, Setting

if TYPE_CHECKING:
    from nodelint.core.releases import Release
    from nodelint.core.source import File
    from nodelint.core.words import Launch
    from nodelint.formats.shell.script import Command
    from nodelint.models.distributions import Distribution, Generated


class Cluster(NamedTuple):
    """What the bootstrapper is told about the cluster."""

    service_range: Setting = UNKNOWN
    pod_range: Setting = UNKNOWN
    own_address: Setting = UNKNOWN  # that the API server on this node advertises
    version: Setting = UNKNOWN


class Provisioning(Protocol):
    """`nodelint.distributions.provisioner.Provisioner` implements this."""

    @property
    def distribution(self) -> Distribution:
        """The facts about this way of building a node."""

    @property
    def given_user_data_files(self) -> Sequence[File]:
        """The FILEs that are user data, or that hold it."""

    @property
    def joined(self) -> bool:
        """False for an image, where what joining writes is pending."""

    @property
    def has_given_user_data(self) -> bool:
        """Whether a FILE stands for the user data of a node that is yet to boot."""

    @property
    def migrates_containerd_config(self) -> bool:
        """Whether the bootstrapper will pass the predicted file through `containerd config migrate`."""

    @property
    def cluster(self) -> Cluster:
        """The ranges and the version that the bootstrapper's input states."""

    def first_boot_commands(self, only_final: bool = False) -> Sequence[Command]:
        """Those of the given user data. With `only_final`, those that cloud-final runs."""

    def installs(self, product: str) -> bool:
        """Whether the given scripts install a product of rules/bootstrap/installs.json."""

    def user_data_mentions(self, *words: str) -> bool:
        """Whether any of these stands in the user data, in any letter case."""

    def will_write(self, path: str) -> bool:
        """Whether a file is pending: joining the cluster, or a script of the user data, will write it."""

    def generated(self, path: str) -> Generated | None:
        """The description of a path that the bootstrapper writes."""

    def launch(self, program: str, unit: Launch | None) -> Launch | None:
        """How a daemon is started, given what its unit or service says; None if it is not there."""

    def installed(self, program: str) -> Release | None:
        """The version of a daemon that is on the node; None if nothing tells. `Machine.installed` keeps the answer."""
