"""Follows the controllers of each pod's slice over time, and tells a flap from a pod that starts or ends."""

from __future__ import annotations

from nodelint.core.records import NamedTuple
from nodelint.models.live.cgroups import Cgroups, PodSlice


class ControllerChange(NamedTuple):
    seconds: float  # since the watch began
    pod: str
    controller: str
    is_present: bool
    scopes: int


class Flap(NamedTuple):
    pod: str
    path: str
    controller: str
    losses: int
    is_misplaced: bool  # its containers were seen outside the slice


class _Reading(NamedTuple):
    slice: PodSlice
    is_running: bool | None  # None: it has no scope, and containerd's state cannot be seen


class Watch:
    """A healthy slice lacks `cpuset` before its first scope and after its last, so one reading proves nothing.

    A loss counts if the pod ran before and after it. Where that cannot be told, it counts once the controller is
    back with no scope to have brought it.
    """

    def __init__(self) -> None:
        self.samples = 0
        self.pods: dict[str, str] = {}  # uid -> name
        self.timeline: list[ControllerChange] = []
        self._last: dict[str, _Reading] = {}
        self._losses: dict[tuple[str, str, str], int] = {}  # by uid, path and controller
        self._doubtful: set[tuple[str, str]] = set()
        self._misplaced: set[str] = set()

    def sample(self, seconds: float, cgroups: Cgroups) -> list[ControllerChange]:
        """Takes one reading, and returns what changed since the last."""
        # A slice that is removed while it is read shows no controllers.
        readings = {one.uid: _Reading(one, _is_running(one, cgroups)) for one in cgroups.slices if one.controllers}
        self._misplaced.update(cgroups.misplaced)
        changes = []
        for uid, reading in readings.items():
            if self.pods.get(uid, uid) == uid:
                self.pods[uid] = cgroups.pod_name(uid)
            before = self._last.get(uid, reading)
            for controller in sorted(set(before.slice.controllers) ^ set(reading.slice.controllers)):
                is_present = controller in reading.slice.controllers
                changes.append(ControllerChange(seconds, self.pods[uid], controller, is_present, reading.slice.scopes))
                self._judge(controller, before, reading)
        self._last = readings
        self.samples += 1
        self.timeline += changes
        return changes

    @property
    def flaps(self) -> list[Flap]:
        return [
            Flap(self.pods[uid], path, controller, losses, uid in self._misplaced)
            for (uid, path, controller), losses in self._losses.items()
        ]

    def _judge(self, controller: str, before: _Reading, now: _Reading) -> None:
        uid, path = now.slice.uid, now.slice.path
        if controller in now.slice.controllers:
            counts = (uid, controller) in self._doubtful and not now.slice.scopes
            self._doubtful.discard((uid, controller))
        else:
            counts = bool(before.is_running and now.is_running)
            if not counts and not before.slice.scopes and now.is_running is not False:
                self._doubtful.add((uid, controller))
        if counts:
            self._losses[uid, path, controller] = self._losses.get((uid, path, controller), 0) + 1


def _is_running(pod: PodSlice, cgroups: Cgroups) -> bool | None:
    if pod.scopes or pod.uid in cgroups.misplaced:
        return True
    if cgroups.sandboxes is None:
        return None
    return cgroups.is_settled(pod.uid)
