"""Whether the silence of the rules proves anything: they ran, and had all that they need to see a cause."""

from __future__ import annotations

from nodelint.checks.rule import Rule, all_rules, rules_for
from nodelint.core.releases import PROGRAMS
from nodelint.distributions.provisioner import provisioner_of
from nodelint.engine.analysis import Analysis
from nodelint.models.logs.signatures import Cause

_ASKS_THE_DAEMONS = "daemon-config-stale"  # which `--root` does not reach


def would_show(cause: Cause, analysis: Analysis) -> bool:
    node = analysis.node
    if cause.partly or node.base.is_excerpt:
        return False
    if any(not path.startswith(("/sys/", "/proc/")) for path in node.base.unread):
        return False
    # The rules see the forms of a cause between them, so one that did not run leaves a gap. Not so if it is for a
    # system or a distribution that this node is not.
    applied = {rule.name: rule for rule in rules_for(node)}
    rules = [applied[name] for name in cause.rules if name in applied]
    left_out = (rule for rule in all_rules() if rule.name in cause.rules and rule.name not in applied)
    if any(rule.subject in _of_every_node(node.is_windows) and rule.os in ("any", _os(analysis)) for rule in left_out):
        return False
    if cause.subject and not (cause.subject in PROGRAMS and analysis.starts(cause.subject)):
        return False
    return bool(rules or cause.subject) and all(_can_see(rule, analysis) for rule in rules)


def _os(analysis: Analysis) -> str:
    return "windows" if analysis.node.is_windows else "linux"


def _of_every_node(is_windows: bool) -> tuple[str, ...]:
    return (*PROGRAMS, "cni", "workloads", *(() if is_windows else ("host", "live", "systemd")))


def _can_see(rule: Rule, analysis: Analysis) -> bool:
    node = analysis.candidates[0]
    if rule.name == _ASKS_THE_DAEMONS:
        return bool(node.live.service("containerd"))
    if rule.live and rule.subject != "live":
        return node.shows_running_state
    if rule.subject in ("bootstrap", "eks", "kubeadm", "machine_configs"):
        return bool(node.described or node.provisioning.given_user_data_files or provisioner_of(node).user_data)
    if rule.subject == "workloads":
        return True
    # FILEs are a part of a node, and the fault may be in another.
    if not node.has_root or node.options.image:
        return False
    if rule.subject in PROGRAMS:
        launch = node.launch(rule.subject)
        # A config that could not be loaded hides its other faults.
        is_loaded = rule.subject != "containerd" or node.containerd.is_loaded
        return bool(launch and launch.complete and not launch.pending and is_loaded)
    return True
