"""What systemd's generators add at each boot. They write under /run, so a cold image shows none of it."""

from __future__ import annotations

from collections.abc import Iterator

from nodelint.core.findings import Where
from nodelint.core.layers import Builder, Predicted, read_only
from nodelint.core.records import NamedTuple
from nodelint.core.source import File, Source, Span
from nodelint.formats import fstab
from nodelint.formats.fstab import FstabEntry
from nodelint.models.systemd import names
from nodelint.roots.tree import Tree

FOLDER = "/run/systemd/generator"
NETWORK_FILE_SYSTEMS = (
    *("afs", "ceph", "cifs", "davfs", "gfs", "gfs2", "glusterfs", "lustre", "ncp", "ncpfs", "nfs", "nfs4"),
    *("ocfs2", "orangefs", "pvfs2", "smb3", "smbfs", "sshfs"),
)
# systemd mounts these by itself, before any unit.
API_MOUNTS = ("/proc", "/sys", "/dev", "/dev/shm", "/dev/pts", "/run", "/run/lock", "/sys/fs/cgroup", "/sys/fs/bpf")


class Link(NamedTuple):
    """As if `name` were linked into the `.wants` or `.requires` folder of `owner`."""

    owner: str
    kind: str  # Wants or Requires
    name: str
    where: Where


class Generated(NamedTuple):
    units: dict[str, File]
    links_of: dict[str, list[Link]]

    def link(self, links: list[Link]) -> None:
        for link in links:
            self.links_of.setdefault(link.owner, []).append(link)


def generate(tree: Tree) -> Generated:
    generated = Generated({}, {})
    if _enables_cloud_init(tree):
        generated.link([Link("multi-user.target", "Wants", "cloud-init.target", None)])
    table = tree.read("/etc/fstab")
    for entry in fstab.parse(table) if table else ():
        if entry.type == "swap":
            _add_swap(generated, entry)
        elif entry.where.startswith("/") and entry.where.rstrip("/") not in API_MOUNTS and entry.type != "autofs":
            _add_mount(generated, entry)
    return generated


def stand_in(name: str, text: str, origin: Span | None = None) -> File:
    """A unit file that is on no disk. Its places all lead to `origin`."""
    content = Source(text)
    if origin:
        builder = Builder()
        builder.add(text, origin, read_only)
        content = builder.build()
    return Predicted(f"{FOLDER}/{name}", content)


def is_network_mount(file_system: str, options: tuple[str, ...]) -> bool:
    return "_netdev" in options or file_system.removeprefix("fuse.") in NETWORK_FILE_SYSTEMS


def _enables_cloud_init(tree: Tree) -> bool:
    if tree.exists("/etc/cloud/cloud-init.disabled") or tree.exists("/run/cloud-init/disabled"):
        return False
    return "cloud-init=disabled" not in tree.text("/proc/cmdline").split()


def _add_swap(generated: Generated, entry: FstabEntry) -> None:
    device = names.device_path(entry.what)
    name = names.for_path(device, "swap")
    if name not in generated.units:
        _add_unit(generated, name, entry, ["[Swap]", f"What={device}", f"Options={','.join(entry.options)}"])
        generated.link(_links(name, entry, "swap.target"))


def _add_mount(generated: Generated, entry: FstabEntry) -> None:
    name = names.for_path(entry.where, "mount")
    if name in generated.units:
        return
    target = "remote-fs.target" if is_network_mount(entry.type, entry.options) else "local-fs.target"
    lines = ["[Unit]", *_dependencies(entry), "[Mount]", f"What={names.device_path(entry.what)}"]
    lines += [f"Where={entry.where}", f"Type={entry.type}", f"Options={','.join(entry.options)}"]
    _add_unit(generated, name, entry, lines)
    if "x-systemd.automount" in entry.options:
        name = names.for_path(entry.where, "automount")
        _add_unit(generated, name, entry, ["[Automount]", f"Where={entry.where}"])
        entry = entry._replace(options=tuple(option for option in entry.options if option != "noauto"))
    generated.link(_links(name, entry, target))


def _add_unit(generated: Generated, name: str, entry: FstabEntry, lines: list[str]) -> None:
    text = "".join(line.replace("%", "%%").replace("\n", " ") + "\n" for line in lines)
    generated.units[name] = stand_in(name, text, entry.span)


def _dependencies(entry: FstabEntry) -> Iterator[str]:
    keys = {"requires": ("Requires", "After"), "wants": ("Wants", "After"), "after": ("After",), "before": ("Before",)}
    for option, kinds in keys.items():
        for value in entry.values(f"x-systemd.{option}"):
            unit_type = "device" if value.startswith("/dev/") else "mount"
            other = names.for_path(value, unit_type) if value.startswith("/") else value
            yield from (f"{kind}={other}" for kind in kinds)
    yield from (f"RequiresMountsFor={path}" for path in entry.values("x-systemd.requires-mounts-for"))


def _links(name: str, entry: FstabEntry, target: str) -> list[Link]:
    chosen = [Link(owner, "Wants", name, entry.span) for owner in entry.values("x-systemd.wanted-by")]
    chosen += [Link(owner, "Requires", name, entry.span) for owner in entry.values("x-systemd.required-by")]
    if chosen or "noauto" in entry.options:
        return chosen
    return [Link(target, "Wants" if "nofail" in entry.options else "Requires", name, entry.span)]
