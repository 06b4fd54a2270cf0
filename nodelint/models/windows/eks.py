"""The call of Start-EKSBootstrap.ps1 in user data. Only its parameters are known. It adds flags of its own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from nodelint.core.edits import Edit, Splice
from nodelint.core.names import squash
from nodelint.core.source import Span
from nodelint.formats import traced, windows_line
from nodelint.formats.powershell import quoting
from nodelint.formats.powershell.state import Call
from nodelint.models.windows.addresses import is_address
from nodelint.models.windows.scripted_services import named_parameters

SCRIPT = "start-eksbootstrap.ps1"
KUBELET_CONFIG = r"C:\ProgramData\kubernetes\kubelet-config.json"
PARAMETERS = (
    "EKSClusterName",
    "KubeletExtraArgs",
    "KubeProxyExtraArgs",
    "Endpoint",
    "APIServerEndpoint",
    "Base64ClusterCA",
    "DNSClusterIP",
    "ServiceCIDR",
    "ExcludedSnatCIDRs",
    "ContainerRuntime",
)
_COMMON_PARAMETERS = r"(?i)-(verb\w*|vb|deb\w*|db|(error|warning|information|out|pipeline)\w*|[ewi]a|[ewiop]v|ob)"
_FOR_LINUX_OPTION = {
    "b64clusterca": "Base64ClusterCA",
    "clustername": "EKSClusterName",
    "serviceipv4cidr": "ServiceCIDR",
}
_EXTRA_ARGUMENTS = {"kubelet": "KubeletExtraArgs", "kube-proxy": "KubeProxyExtraArgs"}


@lru_cache(maxsize=64)
def parameter_for(option: str) -> str | None:
    """The parameter that an option of Linux's bootstrap.sh stands for."""
    return ({squash(name): name for name in PARAMETERS} | _FOR_LINUX_OPTION).get(squash(option))


def _is_misspelt(option: str) -> bool:
    meant = parameter_for(option)
    return meant is not None and not meant.lower().startswith(option[1:].lower())


def _is_parameter(word: str) -> bool:
    return len(word) > 1 and any(f"-{name.lower()}".startswith(word.lower()) for name in PARAMETERS)


class EksCall:
    def __init__(self, call: Call, later_calls: Sequence[Call]) -> None:
        self.call = call
        # Where the line is not continued, PowerShell takes the next parameter for a command.
        self.cut_off = next((one.program for one in later_calls[:1] if _is_parameter(one.program.text)), None)
        self.given = named_parameters(call.words, PARAMETERS)
        self.other_words: list[Span] = []  # neither a known parameter's value nor an option's
        is_value = False
        for word in call.words:
            self.other_words += [] if is_value else [word]
            is_value = not is_value and bool(re.fullmatch(r"--?[A-Za-z][\w-]*", word.text))

    @property
    def linux_options(self) -> list[Span]:
        """Options with two dashes, which PowerShell takes for plain strings, and Linux's names behind one dash."""
        options = (word for word in self.other_words if re.match(r"--?[A-Za-z][\w-]*(=|\Z)", word.text))
        return [word for word in options if word.text.startswith("--") or _is_misspelt(word.text)]

    @property
    def _options(self) -> list[Span]:
        return [word for word in self.other_words if re.fullmatch(r"-[A-Za-z][\w-]*", word.text)]

    @property
    def unknown_parameters(self) -> list[Span]:
        others = (word for word in self._options if word not in self.linux_options and not _is_parameter(word.text))
        return [word for word in others if not re.fullmatch(_COMMON_PARAMETERS, word.text)]

    @property
    def repeated_parameters(self) -> list[Span]:
        names = [word.text.lower() for word in self._options]
        return [word for index, word in enumerate(self._options) if names[index] in names[:index]]

    @property
    def bad_values(self) -> Iterator[tuple[str, Span, str]]:
        """Each parameter with its value and what that must be. A placeholder is no fault."""
        for name, kind in (("DNSClusterIP", "an IP address"), ("ServiceCIDR", "an address range")):
            value = self.given.get(name)
            if value and re.fullmatch(r"[0-9./]+", value.text) and not is_address(value.text, "range" in kind):
                yield name, value, kind
        runtime = self.given.get("ContainerRuntime")
        if runtime and re.fullmatch(r"[a-z-]+", runtime.text) and runtime.text != "containerd":
            yield "ContainerRuntime", runtime, "containerd since Kubernetes 1.24"

    @property
    def lacks_cluster_name(self) -> bool:
        """A word that follows no parameter is taken for the name."""
        if not self.is_understood or self.unknown_parameters:
            return False
        if "EKSClusterName" in self.given:
            name = self.given["EKSClusterName"].text
            return not name or (name.startswith("-") and _is_parameter(name))
        return all(word.text[:1] in tuple("-\u2013\u2014") for word in self.other_words)

    @property
    def is_understood(self) -> bool:
        unknown = [word for word in self.call.words if not traced.is_known(word)]
        return not self.linux_options and not self.cut_off and set(unknown) <= set(self.given.values())

    def start_of(self, program: str) -> Call | None:
        parameter = _EXTRA_ARGUMENTS.get(program)
        if parameter is None or (program != "kubelet" and parameter not in self.given):
            return None
        line = self.given.get(parameter)
        words = windows_line.split(line) if line else []
        if not self.is_understood and line is None:
            words = [traced.hole(self.call.span)]
        name = traced.placed(traced.computed(program, self.call.span), _NewExtraArguments(self.call, parameter, line))
        return self.call._replace(program=name, words=words, environment={})


class _NewExtraArguments(traced.Slot):
    def __init__(self, call: Call, parameter: str, line: Span | None) -> None:
        self._call = call
        self._parameter = parameter
        self._line = line

    def insert(self, texts: Sequence[str]) -> list[Edit]:
        added = " ".join(map(windows_line.quote, texts))
        if self._line:
            return [Splice(self._line.before, f"{added} " if self._line.text else added)]
        last = traced.slot_of([self._call.program, *self._call.words][-1])
        if not isinstance(last, traced.BetweenBlanks):
            return last.insert([f"-{self._parameter}", quoting.quote(added)])
        return [Splice(last.token.after, f" -{self._parameter} {quoting.quote(added)}")]
