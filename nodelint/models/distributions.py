"""The record of facts about one way of building a node. `nodelint.distributions` holds the records."""

from __future__ import annotations

from nodelint.core.records import NamedTuple

CONTAINERD_CONFIG = "/etc/containerd/config.toml"
ON_EACH_NEW_NODE = "on each new node"


class Generated(NamedTuple):
    """Files that a bootstrapper writes, and writes again."""

    paths: tuple[str, ...]  # a folder stands for all that is in it
    writer: str
    durable_place: str  # where a change to them belongs
    when: str = "at every boot"
    copied_from: str = ""  # the file on the node that it is a copy of


class Distribution(NamedTuple):
    name: str
    markers: tuple[str, ...] = ()  # it is this distribution if any of these exists
    ruled_out_by: tuple[str, ...] = ()  # unless one of these does
    os_release: tuple[tuple[str, str], ...] = ()  # and /etc/os-release says all of this
    bootstrapper: str = ""  # names the program that configures the daemons, where nodelint models it
    joined_markers: tuple[str, ...] = ()  # any of these exists once the node has joined a cluster
    generated: tuple[Generated, ...] = ()
    pending: tuple[str, ...] = ()  # what else joining brings
    unconfigured: tuple[str, ...] = ()  # daemons whose files say nothing until the node has joined
    commands: tuple[tuple[str, str], ...] = ()  # the command line of each daemon that no unit describes
    writer_units: tuple[str, ...] = ()  # units that write the generated files at boot
    starter_units: tuple[str, ...] = ()  # oneshots that start the daemons and wait for them
    daemon_units: tuple[str, ...] = ()  # any one of these runs both daemons, in place of units of their own
    enables_daemons: bool = False  # joining enables them, so an image need not
    cgroup_driver: str | None = None  # what the kubelet's config will say, while it is pending
    tunes_kernel: bool = False  # it sets sysctls and loads modules by itself, or takes them from its host
    has_systemd: bool = True
    data_folder: str = ""  # of a program that holds both daemons
    baked_sandbox_image: str = ""  # is in the image's content store, and in no registry
    shipped: tuple[tuple[str, str], ...] = ()  # harmless faults of the stock node: a rule and a subject
    has_stock_image: bool = False  # with no root, user data is checked on a description of the image
    has_exact_stock_units: bool = False  # and that description has the daemons' units in full


JOINING = ("/var/lib/kubelet", "/etc/kubernetes", "/etc/cni/net.d")  # what joining any cluster fills
JOINED_BY_KUBEADM = ("/var/lib/kubelet/kubeadm-flags.env",)
GENERIC = Distribution("generic", pending=(*JOINING, "/etc/default/kubelet", "/etc/sysconfig/kubelet"))
