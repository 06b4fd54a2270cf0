"""Each limit is refused by name under a 256 MB cap. How quickly is in the benchmark."""

import subprocess
import sys
from pathlib import Path

import pytest

from nodelint.core import limits
from tests.support.oversized import OVERSIZED, cap_memory


@pytest.mark.parametrize("enlarge", OVERSIZED)
def test_a_limit_is_refused_by_name(kubeadm, enlarge):
    enlarge(kubeadm)
    command = [sys.executable, "-m", "nodelint", "check", *kubeadm.words()]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=cap_memory)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"passes the limit of {OVERSIZED[enlarge].name}" in done.stderr


def test_the_manual_lists_every_limit():
    page = (Path(__file__).parents[1] / "docs/safety.md").read_text(encoding="utf-8")
    stated = [limit.name for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [name for name in stated if name not in page] == []
