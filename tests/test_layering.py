"""What import-linter's layers leave open: a rule asks the models, and does no I/O of its own."""

import ast
from pathlib import Path

CHECKS = Path(__file__).parents[1] / "nodelint/checks"
OUTSIDE_WORLD = {"open", "print", "glob", "io", "os", "pathlib", "shutil", "socket", "subprocess", "sys"}


def names_used(path):
    """The modules that a file imports, and the plain names that it calls."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            yield node.func.id


def test_no_rule_reads_writes_or_prints():
    used = {(str(path.relative_to(CHECKS)), name) for path in CHECKS.glob("*/*.py") for name in names_used(path)}
    assert used
    assert [(path, name) for path, name in used if name in OUTSIDE_WORLD] == []
