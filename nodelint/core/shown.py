"""A finding as it may leave nodelint: with its secrets masked, and with no way back to the text that holds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nodelint.core.deferred import Deferred
from nodelint.core.findings import Finding, Fix, Severity, layers_of
from nodelint.core.limits import MIB
from nodelint.core.masking import mask, secrets_in
from nodelint.core.records import NamedTuple
from nodelint.core.source import Location

_NEARBY = 4096


class ShownFix(NamedTuple):
    title: str
    safe: bool
    restart: tuple[str, ...]
    lasting: bool
    note: str
    advice: str
    changes_files: bool  # false where a restart alone is the cure

    @classmethod
    def of(cls, fix: Fix, secrets: set[str]) -> ShownFix:
        title, note, advice = (mask(text, secrets) for text in (fix.title, fix.note, fix.advice))
        # Deferred edits are not worked out for this: a healthy node should not pay for its advice.
        changes_files = isinstance(fix.edits, Deferred) or bool(fix.edits)
        return cls(title, fix.safe, fix.restart, fix.lasting, note, advice, changes_files)


class ShownFinding(NamedTuple):
    rule: str
    subject: str
    severity: Severity
    message: str
    places: Sequence[tuple[Location, str]]  # with labels; the first is the finding's own
    fix: ShownFix | None
    hint: str
    new: bool | None
    node: str  # its id

    @classmethod
    def of(cls, finding: Finding, node: str) -> ShownFinding:
        places = finding.places
        texts = [*(place.excerpt for place, _ in places), *_texts_round(finding)]
        secrets = {secret for text in texts for secret in secrets_in(text)}
        # A finding may be about a part of a secret, such as the word after a blank in a password.
        parts = [span.text for span in layers_of(finding.at)] if secrets else []
        secrets |= {part for part in parts if any(part in secret for secret in secrets)}

        def masked(text: str) -> str:
            return mask(text, secrets)

        return cls(
            finding.rule,
            masked(finding.subject),
            finding.severity,
            masked(finding.message),
            [(at._replace(excerpt=mask(at.excerpt, secrets, keep_width=True)), masked(label)) for at, label in places],
            ShownFix.of(finding.fix, secrets) if finding.fix else None,
            masked(finding.hint),
            finding.new,
            node,
        )

    @property
    def place(self) -> Location | None:
        return self.places[0][0] if self.places else None


def _texts_round(finding: Finding) -> Iterator[str]:
    """Each layer that holds one of its places, since a secret may stand on the line below its name."""
    for where in (finding.at, *(where for where, _ in finding.related)):
        for span in layers_of(where):
            text = span.source.text
            yield text if len(text) <= MIB else text[max(0, span.start - _NEARBY) : span.start + _NEARBY]
