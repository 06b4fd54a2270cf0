"""What `kubeadm init` and `kubeadm join` hand to the kubelet, from their arguments and a config that a script wrote.

Source: https://kubernetes.io/docs/setup/production-environment/tools/kubeadm/kubelet-integration/
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.core.unknown import holds_unknown
from nodelint.core.words import Word
from nodelint.distributions.boot.installs import option_values
from nodelint.distributions.boot.local_files import local_config
from nodelint.distributions.kubeadm_config import config
from nodelint.distributions.kubeadm_config.kubelet_file import kubelet_file
from nodelint.formats import yaml
from nodelint.formats.shell.command import Command


class Joining(NamedTuple):
    sockets: Sequence[str] = ()  # of the runtime
    flags: Sequence[Word] = ()
    kubelet_config: Source | None = None
    documents: Sequence[Item] = ()  # those of the config that this run reads
    error: ParseError | None = None


def joining_of(joins: Sequence[Command], commands: Sequence[Command], read: Callable[[str], Source | None]) -> Joining:
    """The config is that of the first run which has one."""
    sockets = [socket for join in joins for socket in option_values(join, "--cri-socket")]
    paths = ((join, join.path(path)) for join in joins for path in option_values(join, "--config"))
    texts = ((join, (read(path) if path else None) or local_config(join, commands)) for join, path in paths)
    configs = (_from_config(text, "init" not in join.args) for join, text in texts if text)
    found = next(configs, Joining())
    return found._replace(sockets=[*sockets, *found.sockets])


@lru_cache(maxsize=16)
def _from_config(text: Source, is_joining: bool) -> Joining:
    try:
        documents = config.read_by([one for one in yaml.documents(text) if one.kind != "null"], is_joining)
    except ParseError as error:
        return Joining(error=None if holds_unknown(text.text) else error)
    registrations, kubelet = config.registrations(documents)[:1], config.of_kind(documents, config.KUBELET)[:1]
    return Joining(
        [str(one.value("criSocket")) for one in registrations],
        config.kubelet_flags(registrations),
        kubelet_file(kubelet) if kubelet else None,
        documents,
    )
