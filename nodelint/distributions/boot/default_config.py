"""The configs that containerd prints and that its packages ship, and what a script's edits make of them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from nodelint.core.records import NamedTuple
from nodelint.core.releases import Release, guesses
from nodelint.core.source import Source, Span
from nodelint.core.words import Word
from nodelint.formats.containerd_default import default_config
from nodelint.formats.shell import sed
from nodelint.formats.shell.command import Command


class Supplied(Source):
    """Text that a command brings, and that the script does not spell out. Each part of it is placed at that command."""

    def __init__(self, text: str, command: Span) -> None:
        super().__init__(text)
        self.command = command

    def outer(self, start: int, end: int) -> Span | None:
        return self.command


class SedRun(NamedTuple):
    command: Command  # the one that writes the result
    arguments: Sequence[Word]
    outcomes: Sequence[sed.Outcome]


class History(NamedTuple):
    """How a file came from a supplied text."""

    start: Supplied
    kind: str  # printed (by `containerd config default`), packaged, or removed (so the built-in defaults hold)
    first: Command  # that wrote the file
    last: Command  # that changed it
    runs: Sequence[SedRun] = ()
    text: str = ""  # that the file ends up with


class IdleEdit(NamedTuple):
    """A command of a sed program that acts on no line."""

    run: SedRun
    outcome: sed.Outcome

    @property
    def is_about_the_driver(self) -> bool:
        return bool(re.search(r"(?i)system_?d?.{0,2}c.?group|cgroup.*true", self.outcome.span.text))

    def is_harmless(self, result: str) -> bool:
        """It only takes text away or turns it into a comment, or what it adds is in the result."""
        added = self.outcome.added.strip()
        if "disabled_plugins" in self.outcome.span.text:
            return True
        return self.outcome.name != "{" and (added in result or added.startswith("#"))


def printed(release: Release, command: Span) -> Supplied | None:
    config = default_config(release)
    return Supplied(config.text, command) if config else None


def idle_edits(history: History) -> list[IdleEdit]:
    """Those that add or change text. In a block, only the outermost that matches nothing."""
    found: list[IdleEdit] = []
    for run in history.runs:
        for outcome in run.outcomes:
            if outcome.matched is False and outcome.name in "saic{":
                found.append(IdleEdit(run, outcome))
                if outcome.name == "{":
                    break
    return found


def is_for_other_versions(edit: IdleEdit, history: History) -> bool:
    """Whether it acts on another version's config, in place of an edit that acts only on this one's."""
    configs = (default_config(release) for release in guesses("containerd"))
    for text in [Source(config.text) for config in configs if config]:
        if edit.outcome.span.text in _acting(text, [edit.run]):
            acting_here = {one.span.text for run in history.runs for one in run.outcomes if one.matched}
            return bool((acting_here & _acting(history.start, history.runs)) - _acting(text, history.runs))
    return False


def _acting(text: Source, runs: Sequence[SedRun]) -> set[str]:
    results = (sed.apply(text, run.arguments) for run in runs)
    return {one.span.text for result in results if result for one in result.outcomes if one.matched}
