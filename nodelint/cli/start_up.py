"""Shortens the start of the command's own process, of which importing 260 small modules is nearly half."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader


class _OwnModules(SourceFileLoader):
    """Loads nodelint's modules as Python does, but without a search for each and without a buffer."""

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith("nodelint.")):
            return None
        stem = f"{path[0]}{os.sep}{name.rpartition('.')[2]}"
        for file, folders in ((f"{stem}.py", None), (f"{stem}{os.sep}__init__.py", [stem])):
            if os.access(file, os.F_OK):
                spec = ModuleSpec(name, cls(name, file), origin=file)
                spec.has_location, spec.submodule_search_locations = True, folders
                return spec
        return None

    def get_data(self, path: str) -> bytes:
        with io.FileIO(path) as file:
            return file.readall()


def shorten() -> None:
    if isinstance(__spec__.loader, SourceFileLoader):  # The zipapp has an importer of its own.
        sys.meta_path.insert(0, _OwnModules)
    vars(argparse)["_"] = str  # nodelint speaks only English, so argparse need not search for translations.
