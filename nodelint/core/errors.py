"""Failures that are expected, and so get a line of text and never a traceback."""

from __future__ import annotations


class NodelintError(Exception):
    """nodelint cannot do its job: exit status 2."""

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message)
        self.hint = hint


class Unreadable(NodelintError):
    """A file is there, but cannot be read."""

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(f"cannot read {path}: {reason}")
        self.path = path
        self.reason = reason


class LimitPassed(NodelintError):
    """An input is beyond one of the stated limits."""


class Unwritable(Exception):
    """An edit cannot be carried back to a file, so a person has to make it."""
