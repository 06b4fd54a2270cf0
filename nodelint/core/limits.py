"""Bounds on input, so that no file can make a boot hook slow or large."""

from __future__ import annotations

from nodelint.core.errors import LimitPassed
from nodelint.core.records import NamedTuple

MIB = 1024 * 1024


class Limit(NamedTuple):
    most: int
    name: str

    def check(self, amount: int, subject: str) -> None:
        if amount > self.most:
            raise self.passed(subject)

    def passed(self, subject: str) -> LimitPassed:
        return LimitPassed(f"{subject} passes the limit of {self.name}")


CONFIG_SIZE = Limit(8 * MIB, "8 MiB for a config")
USER_DATA_SIZE = Limit(16 * MIB, "16 MiB for unpacked user data")
REGISTRY_SIZE = Limit(128 * MIB, "128 MiB for a registry export")
PACKAGE_DATABASE_SIZE = Limit(128 * MIB, "128 MiB for a package database")
ARCHIVE_SIZE = Limit(32 * 1024 * MIB, "32 GiB for the content of an archive")
MEMBERS = Limit(500_000, "500,000 members in an archive")
MEMBER_NAME = Limit(4096, "4,096 characters for a path in an archive")
MEMBER_HEADER = Limit(MIB, "1 MiB for the header of a member")
PACKED_PROGRAM_SIZE = Limit(512 * MIB, "512 MiB for a program in a compressed archive")
LAYERS = Limit(1_000, "1,000 layers in an image")
RECORDED_OUTPUT_SIZE = Limit(64 * MIB, "64 MiB for the output of a command in a support bundle")
NESTING = Limit(100, "100 levels of nesting")
YAML_NODES = Limit(100_000, "100,000 YAML nodes after aliases")
TOML_VALUES = Limit(100_000, "100,000 keys and values in a TOML file")
MANIFEST_VALUES = Limit(600_000, "600,000 values in JSON manifests")
HCL_STEPS = Limit(1_000_000, "1,000,000 steps in evaluating a Terraform module")
LINKS = Limit(40, "40 links in a path")
IMPORTS = Limit(1_000, "1,000 imports")
UNITS = Limit(50_000, "50,000 units")
