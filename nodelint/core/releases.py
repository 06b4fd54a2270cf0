"""Versions of containerd and the kubelet, and the ranges that the tables in rules/ state."""

from __future__ import annotations

import operator
import re
from collections.abc import Sequence
from functools import cache

from packaging.version import Version

from nodelint.core.data import table
from nodelint.core.records import NamedTuple

PROGRAMS = ("containerd", "kubelet")
_LATEST_PATCH = 999
_COMPARISONS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}


class Release(NamedTuple):
    program: str
    version: Version
    vendor: str = ""  # "debian" for Debian's own build, whose defaults differ
    guessed: bool = False  # one of those tried in turn because the version is unknown

    @classmethod
    def parse(cls, program: str, text: str) -> Release | None:
        """Reads `v1.31.4-eks-aeac579`, `1:1.6.20~ds1-1` and the like. `2.2` means the latest patch of 2.2."""
        match = re.match(r"(?:[0-9]+:)?v?([0-9]{1,3}\.[0-9]{1,3})(?:\.([0-9]{1,3}))?(?:$|[-+~_ ])", text.strip())
        # Debian builds against its own library packages, and marks that with ~ds.
        vendor = "debian" if re.search(r"[~+]ds", text) else ""
        return cls(program, Version(f"{match[1]}.{match[2] or _LATEST_PATCH}"), vendor) if match else None

    @property
    def minor(self) -> str:
        return f"{self.version.major}.{self.version.minor}"

    @property
    def table_minor(self) -> str:
        """The nearest minor version that the tables describe."""
        minors = supported(self.program)
        return next((minor for minor in reversed(minors) if Version(minor) <= self.version), minors[0])

    @property
    def beyond_tables(self) -> bool:
        """Newer or older than the tables: a name that they lack may well exist there."""
        return self.table_minor != self.minor

    @property
    def predates_tables(self) -> bool:
        return self.version < Version(supported(self.program)[0])

    def within(self, ranges: str | Sequence[str]) -> bool:
        """Whether the version is in a range such as `>=1.6.29,<1.7`, or in any of several."""
        return any(_contains(one, self.version) for one in ([ranges] if isinstance(ranges, str) else ranges))

    def __str__(self) -> str:
        if self.guessed:
            return "(version unknown)"
        return self.minor if self.version.micro == _LATEST_PATCH else str(self.version)


@cache
def guesses(program: str, distribution: str = "") -> Sequence[Release]:
    """The latest patch of each supported minor version that the distribution may ship, oldest first."""
    shipped = table("versions")["shipped_by"].get(distribution, {}).get(program)
    every = (Release(program, Version(f"{minor}.{_LATEST_PATCH}"), guessed=True) for minor in supported(program))
    return tuple(release for release in every if not shipped or release.within(shipped))


def supported(program: str) -> list[str]:
    """The minor versions that the tables describe, oldest first."""
    return list(table("versions")[program])


@cache
def _contains(clauses: str, version: Version) -> bool:
    # packaging's own SpecifierSet imports logging, platform and subprocess: a tenth of a whole check.
    signs_and_bounds = ((clause.rstrip("0123456789."), clause.lstrip("<=>")) for clause in clauses.split(","))
    return all(_COMPARISONS[sign](version, Version(bound)) for sign, bound in signs_and_bounds if bound)


# Stands for every kubelet that predates the tables.
OLDER_KUBELET = Release("kubelet", Version("1.20"))
