"""What nodelint asks of a running host's service manager, whichever that is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from nodelint.core.errors import NodelintError
from nodelint.core.records import NamedTuple


class ServiceError(NodelintError):
    """The service manager refused, failed or did not answer in time."""


class Moment(NamedTuple):
    """Seconds by two clocks. They drift apart when the wall clock is set."""

    wall: float
    since_boot: float


class Service(NamedTuple):
    """A service as it is now. A manager leaves out what it does not know."""

    name: str
    state: str  # active, activating, deactivating, inactive or failed; inactive too if there is no such service
    pid: int = 0
    restarts: int = 0  # how often the manager has started it again by itself
    started: Moment | None = None  # its main process
    became_active: Moment | None = None
    needs_reload: bool = False
    kill_mode: str = "process"
    files: tuple[str, ...] = ()  # the unit file and the drop-ins that the manager has loaded


class ServiceManager(Protocol):
    """Each method raises ServiceError. Only `services` is used without `--restart`."""

    def services(self, names: Sequence[str]) -> list[Service]:
        """One for each name, in that order."""

    def reload(self, seconds: float) -> None:
        """Reads the definitions of services again."""

    def restart(self, name: str, seconds: float) -> None:
        """Stops the service if it runs, starts it, and returns once the manager calls it started."""

    def queue_restart(self, name: str) -> None:
        """Asks for a restart if the service runs, and does not wait."""
