"""Keys, flags and arguments that k3s or RKE2 does not take."""

from __future__ import annotations

from collections.abc import Iterator

from nodelint.checks.kubelet.shared import capped
from nodelint.checks.rancher.shared import options_of
from nodelint.checks.rule import rule
from nodelint.core.findings import Finding, Fix, Severity
from nodelint.core.names import nearest
from nodelint.core.records import NamedTuple
from nodelint.core.unknown import holds_unknown
from nodelint.distributions.rancher.option_table import ROLES, facts, full_name, is_list, names_of, type_of
from nodelint.distributions.rancher.options import Options
from nodelint.formats import go_values, yaml_edit
from nodelint.models.node import Node


class _Absence(NamedTuple):
    reason: str  # follows the name
    meant: str = ""
    is_of_other_role: bool = False
    is_certain: bool = True


def _absence(options: Options, name: str) -> _Absence:
    title, role = options.title, options.role
    if name in names_of(options.program, role):
        return _Absence(f"is not an option of this release of {title}", facts()["successors"].get(name, ""))
    if name in names_of(options.program):
        return _Absence(
            f"is not an option of `{options.program} {role}`, only of the other role", is_of_other_role=True
        )
    if name in names_of():
        return _Absence(f"is not an option of {title}, only of {'RKE2' if options.program == 'k3s' else 'k3s'}")
    meant = nearest(name, filter(options.has, sorted(names_of()))) or ""
    return _Absence(f"is not an option of {title}", meant, is_certain=bool(meant) and abs(len(meant) - len(name)) < 3)


def _doubt(options: Options) -> Severity:
    """Of a name that the tables lack, and that resembles none of theirs."""
    release = options.release
    is_outside = release.predates_tables or (not release.guessed and release.within(f">{facts()['newest']}.999"))
    return Severity.INFO if is_outside else Severity.WARNING


@rule("k3s-misspelt-flag", Severity.ERROR)
def unknown_flag(node: Node) -> Iterator[Finding]:
    """k3s or RKE2 is given a flag that it lacks: a misspelt one, a removed one, or a server's flag on an agent.

    The installer copies its arguments into the unit without checking them, and the program exits with "flag provided
    but not defined". With `K3S_URL` and no command, the installer sets up an agent.

    Source: https://github.com/k3s-io/k3s/blob/main/pkg/cli/cmds/agent.go
    """
    options = options_of(node)
    for name, word, _ in capped(node, (flag for flag in options.line.flags if not options.has(flag.name))):
        absence, flag = _absence(options, name), word.text.partition("=")[0]
        if not holds_unknown(name) and name not in ("help", "h", "version"):
            yield Finding(
                f"the flag {flag} {absence.reason}, so it exits",
                subject=flag,
                at=word.span,
                hint=f"write --{absence.meant}" if absence.meant else "",
                severity=Severity.ERROR if absence.is_certain else _doubt(options),
            )


@rule("k3s-unknown-key", Severity.WARNING)
def unknown_key(node: Node) -> Iterator[Finding]:
    """A key in config.yaml of k3s or RKE2 is not an option, so it is skipped with one line in the log.

    A server's key on an agent is only info, since one file often serves both. So is a key that is set to false.

    Fix safety: unsafe. The ignored setting takes effect.

    Source: https://github.com/k3s-io/k3s/blob/main/pkg/configfilearg/parser.go
    """
    options = options_of(node)
    for name in capped(node, (name for name in options.members if not options.has(name))):
        member, absence = options.members[name][-1], _absence(options, name)
        if holds_unknown(name) or name in facts()["of_other_commands"] or (member.value.shared and not absence.meant):
            continue
        is_idle = member.value.plain() in (False, None, "", []) and not absence.meant
        is_harmless = absence.is_of_other_role or is_idle or name in facts()["harmless_where_unknown"]
        key = absence.meant + ("+" if member.key.endswith("+") else "")
        can_rename = options.has(absence.meant) and absence.meant not in options.members and name not in names_of()
        yield Finding(
            f"{member.key} "
            f"{absence.reason}{f' (did you mean {absence.meant}?)' if absence.meant else ''}, so it is ignored",
            subject=name,
            at=member.key_span,
            fix=Fix(f"rename it to {key}", yaml_edit.rename(member, key)) if can_rename else None,
            severity=Severity.INFO if is_harmless else Severity.WARNING if absence.is_certain else _doubt(options),
        )


@rule("k3s-stray-argument", Severity.WARNING)
def stray_argument(node: Node) -> Iterator[Finding]:
    """A word on the command line of k3s or RKE2 belongs to no flag, so it is ignored, and often all flags after it.

    A switch takes its value only after `=`, as in `--cluster-init=true`. Each flag takes one value: write `--disable
    traefik --disable servicelb`. A flag that lacks its value uses the next flag as its value.

    Source: https://github.com/k3s-io/k3s/issues/6207
    """
    options = options_of(node)
    for word, after, lost in capped(node, options.line.strays):
        switch = after.name if after and type_of(after.name) == "bool" else ""
        is_value = bool(switch) and go_values.boolean(word.text) is not None
        if not options.is_final(word) or (not lost and (word.text in (*ROLES, "", "-", "--", "true"))):
            continue
        # The word may be a token that has lost its flag.
        shown = f"the word {word.text!r}" if len(word.text) < 24 else "a word"
        result = f"it and the flags after it, from {lost[0].text.partition('=')[0]} on" if lost else "it"
        yield Finding(
            f"{shown} belongs to no flag, so {options.title} ignores {result}",
            subject=f"after {after.name if after else 'the command'}",
            at=word.span,
            hint=f"write --{switch}={word.text}" if is_value else "",
        )
    for name, word, value in options.line.flags:
        swallowed = full_name(value.text.partition("=")[0]) if value and value.text.startswith("--") else ""
        if "=" not in word.text and type_of(name) in ("string", "list") and options.has(swallowed):
            yield Finding(f"--{name} has no value, so it takes the flag --{swallowed} as its value", name, word.span)


@rule("k3s-setting-lost", Severity.WARNING)
def setting_lost(node: Node) -> Iterator[Finding]:
    """A setting in config.yaml of k3s or RKE2 is silently replaced, or is never read.

    A key that is written again replaces the whole list, unless it ends in `+`. Where a drop-in does that, it is only
    info. Only the first YAML document of a file is read. `node-labels` in `kubelet-arg` replaces all of `node-label`.

    Source: https://docs.k3s.io/installation/configuration#multiple-config-files
    """
    options = options_of(node)
    for name in filter(options.has, options.members):
        used = options.members_in_use(name)
        for lost in options.members[name][: -len(used)][-1:]:
            kept = [one.plain() for member in used for one in member.value.items or [member.value]]
            dropped = [one for one in lost.value.items or [lost.value] if one.plain() not in (*kept, None, [])]
            first, second = lost.key_span, used[0].key_span
            is_same_file = first is not None and second is not None and first.source is second.source
            if is_list(name) and dropped and not lost.value.shared and not holds_unknown(kept):
                yield Finding(
                    f"{name} is written again without +, so it replaces the earlier list and does not add to it",
                    subject=name,
                    at=second,
                    related=[(dropped[0].span, "this has no effect")],
                    hint=f"write {name}+ to add to the list",
                    severity=Severity.WARNING if is_same_file else Severity.INFO,
                )
    for document in options.documents:
        file = document.file
        if marker := document.second_document:
            message = f"{options.title} reads only the first YAML document of {file.name}, and ignores the rest"
            yield Finding(message, file.path, marker)
    own, arguments = options.last("node-label"), options.values("kubelet-arg")
    for word in (word for word in arguments if own and word.text.lstrip("-").startswith("node-labels=")):
        message = "node-labels in kubelet-arg replaces the labels of node-label, which the node does not get"
        yield Finding(message, "node-labels", word.span, related=[(own.span if own else None, "this has no effect")])
