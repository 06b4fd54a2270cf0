"""The text report of every case, so that each change of wording is reviewed. `make snapshots` writes them anew."""

import os
from pathlib import Path

import pytest

from tests.support import cases
from tests.support.case_reports import report_of

SNAPSHOTS = Path(__file__).parent / "snapshots"


@pytest.mark.parametrize("name", cases.runnable_cases())
def test_the_text_report_is_as_recorded(lay, name):
    node, snapshot = lay(name), SNAPSHOTS / f"{name}.txt"
    text = report_of(name, node).text.replace(str(node.root), "ROOT")
    if os.environ.get("NODELINT_WRITE_SNAPSHOTS"):
        snapshot.parent.mkdir(parents=True, exist_ok=True)
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")


def test_every_snapshot_has_a_case():
    recorded = {f"{path.parent.name}/{path.stem}" for path in SNAPSHOTS.glob("*/*.txt")}
    assert recorded <= set(cases.all_cases())
