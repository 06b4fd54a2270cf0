"""Reads PowerShell and works out which programs it starts, with which words. Nothing is ever run."""

from nodelint.core.items import ParseError


class Refused(ParseError):
    """PowerShell itself refuses this. Any other ParseError may be syntax that this parser lacks."""
