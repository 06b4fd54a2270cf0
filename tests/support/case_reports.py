"""One `nodelint check` of each case, which serves every test that needs its report."""

import json
from typing import NamedTuple
from unittest import mock

from nodelint.reports import json as json_report
from nodelint.reports import text as text_report
from tests.support.nodes import Findings

_runs = {}


class CaseReport(NamedTuple):
    status: int
    text: str
    findings: Findings


def report_of(name, node):
    """`node` is that case, just laid out. The paths in the report are those of its directory."""
    if name not in _runs:
        with mock.patch.object(text_report, "render", wraps=text_report.render) as render:
            run = node.run("check")
        assert run.status in (0, 1), run.err
        _runs[name] = str(node.root), run, json_report.render(*render.call_args.args)
    root, run, document = _runs[name]
    text, document = (output.replace(root, str(node.root)) for output in (run.out, document))
    return CaseReport(run.status, text, Findings(json.loads(document)["findings"]))
