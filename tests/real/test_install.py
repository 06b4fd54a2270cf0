"""An install from a git URL, as the README gives it."""

import subprocess
import sys
from pathlib import Path

from tests.real import programs

PROJECT = Path(__file__).parents[2]


def test_an_install_from_a_git_url_works_outside_the_checkout(tmp_path):
    programs.run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools = tmp_path / "venv/bin"
    programs.run(tools / "pip", "install", f"git+{PROJECT.as_uri()}")
    for command in ([tools / "nodelint"], [tools / "python", "-m", "nodelint"]):
        words = ["check", "--root", PROJECT / "examples/founding-incident"]
        done = subprocess.run([*command, *words], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (1, "")
        assert done.stdout.startswith("warning[config-write-race]")
