"""Which builds of Windows a tag of the pause image has an image for."""

from __future__ import annotations

import re

from packaging.version import Version

from nodelint.core.data import table
from nodelint.core.records import NamedTuple


def runs_image(host: int, image_build: int) -> bool:
    """Under process isolation."""
    oldest: int = table("windows/facts")["older_images_run_from"]["build"]
    return image_build == host or oldest <= image_build <= host


def build_in_tag(image: str) -> int | None:
    """The build that a tag such as `ltsc2022` or `4.8-windowsservercore-ltsc2019` names."""
    parts = set(image.lower().partition("@")[0].rpartition("/")[2].partition(":")[2].split("-"))
    builds = table("windows/facts")["builds"]["by_number"].items()
    return next((int(number) for number, build in builds if parts & set(build["tags"])), None)


class Pause(NamedTuple):
    repository: str  # where newer tags are
    builds: list[int]

    @classmethod
    def parse(cls, image: str) -> Pause | None:
        """None for an image whose name does not tell."""
        facts = table("windows/facts")
        first = facts["microsofts_first_pause"]
        if re.search(first["images"], image):
            return cls(first["successor"], first["builds"])
        match = re.fullmatch(r"((?:.*/)?pause):(3(?:\.[0-9]{1,3}){1,2})(-windows-\w+-amd64)?(?:@.*)?", image)
        if match and not match[3]:
            since = {int(number): Version(one["pause_from"]) for number, one in facts["builds"]["by_number"].items()}
            return cls(match[1], [build for build, version in since.items() if version <= Version(match[2])])
        build = build_in_tag(image)
        return cls(match[1] if match else first["successor"], [build]) if build else None

    def runs_on(self, host: int) -> bool:
        return any(runs_image(host, build) for build in self.builds)

    def newer(self, host: int) -> str:
        facts = table("windows/facts")
        tags = (facts["pause_to_suggest"], facts["builds"]["by_number"][str(host)]["pause_from"])
        return f"{self.repository}:{max(tags, key=Version)}"
