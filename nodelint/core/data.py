"""Reads the data that ships with nodelint, from a checkout, a wheel or the zipapp alike."""

from __future__ import annotations

import importlib
import json
import os
from functools import cache
from typing import Any


def shipped(package: str, path: str) -> bytes:
    """A file of rules/ or systemd/. This is `pkgutil.get_data` without the cost of importing that."""
    module: Any = importlib.import_module(f"nodelint.{package}")
    data: bytes = module.__spec__.loader.get_data(os.path.join(module.__path__[0], *path.split("/")))
    return data


@cache
def table(name: str) -> Any:
    """The JSON file rules/NAME.json. The result is shared: do not change it."""
    return json.loads(shipped("rules", f"{name}.json"))
