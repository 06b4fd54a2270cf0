"""The text that `containerd config default` prints. Its layout matters, since scripts edit it with sed."""

from __future__ import annotations

from nodelint.core.data import shipped, table
from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release


class DefaultConfig(NamedTuple):
    text: str
    is_exact: bool  # recorded from this very version and build; another patch release may differ in a few keys


def default_config(release: Release) -> DefaultConfig | None:
    """On Linux. None for a minor version that the tables do not describe."""
    index = table("containerd/printed/index")
    for row in index["texts"]:
        if release.within(row["versions"]) and row.get("vendor", release.vendor) == release.vendor:
            text = shipped("rules", f"containerd/printed/{row['file']}.toml").decode()
            version, _, vendor = row["file"].partition("-")
            recorded, wanted = (index["cni_directories"][one or "upstream"] for one in (vendor, release.vendor))
            is_exact = (version, vendor) == (str(release.version), release.vendor)
            return DefaultConfig(text.replace(recorded, wanted), is_exact)
    return None
