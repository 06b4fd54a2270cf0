"""Reads the data in rules/, from a checkout, a wheel or the zipapp alike."""

from __future__ import annotations

import json
import pkgutil
from functools import cache
from typing import Any


@cache
def table(name: str) -> Any:
    """The JSON file rules/NAME.json. The result is shared: do not change it."""
    return json.loads(pkgutil.get_data("nodelint.rules", f"{name}.json") or b"")
