"""Lets the commands of many tests share the parses of the files that they have in common.

nodelint caches a parse by the identity of its File. So a command that is handed the File of an earlier one, with the
same path and bytes, does not parse it again.
"""

from contextlib import ExitStack, contextmanager
from functools import lru_cache
from unittest import mock

from nodelint.api import files
from nodelint.core.source import File
from nodelint.fixes import overlay
from nodelint.roots import tree

_LARGEST_KEPT = 65_536  # bytes

_kept_file = lru_cache(maxsize=512)(File)


@contextmanager
def reused_files():
    """For one command. It gets each File once at most, so two reads give two objects, as they do for a user."""
    given = set()

    def file(path, data, name=None):
        if len(data) > _LARGEST_KEPT or (path, data, name) in given:
            return File(path, data, name)
        given.add((path, data, name))
        return _kept_file(path, data, name)

    with ExitStack() as patches:
        for module in (files, overlay, tree):
            patches.enter_context(mock.patch.object(module, "File", file))
        yield
