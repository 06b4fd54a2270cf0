"""Suggests the real name for a misspelt one."""

from __future__ import annotations

from collections.abc import Iterable


def squash(name: str) -> str:
    """A name without letter case and separators."""
    return name.lower().replace("_", "").replace("-", "")


def nearest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` was most likely meant to be; None if none is close."""
    from difflib import get_close_matches

    by_letters = {squash(candidate): candidate for candidate in known}
    matches = get_close_matches(squash(name)[:200], list(by_letters), n=1, cutoff=0.8)
    return by_letters[matches[0]] if matches else None
