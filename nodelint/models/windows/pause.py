"""Which builds of Windows a tag of the pause image has an image for."""

from __future__ import annotations

import re
from typing import NamedTuple

from packaging.version import Version

from nodelint.core.data import table


def runs_image(host: int, image_build: int) -> bool:
    """Under process isolation."""
    oldest: int = table("windows/facts")["older_images_run_from"]["build"]
    return image_build == host or oldest <= image_build <= host


class Pause(NamedTuple):
    repository: str
    builds: list[int]

    @classmethod
    def parse(cls, image: str) -> Pause | None:
        """None for an image whose tags are not those of the Kubernetes project."""
        match = re.fullmatch(r"((?:.*/)?pause):(3(?:\.[0-9]{1,3}){1,2})(?:-windows-(\w+)-amd64)?(?:@.*)?", image)
        if match is None:
            return None
        builds = table("windows/facts")["builds"]["by_number"].items()
        if match[3]:
            named = [int(number) for number, build in builds if match[3] in build["tags"]]
            return cls(match[1], named) if named else None
        return cls(
            match[1], [int(number) for number, build in builds if Version(build["pause_from"]) <= Version(match[2])]
        )

    def runs_on(self, host: int) -> bool:
        return any(runs_image(host, build) for build in self.builds)

    def newer(self, host: int) -> str:
        facts = table("windows/facts")
        tags = (facts["pause_to_suggest"], facts["builds"]["by_number"][str(host)]["pause_from"])
        return f"{self.repository}:{max(tags, key=Version)}"
