import gc
import os
from itertools import count

import pytest

pytest.register_assert_rewrite("tests.support")

from nodelint.fixes.state import state_of  # noqa: E402
from tests.support import cases  # noqa: E402
from tests.support.nodes import LaidNode  # noqa: E402

gc.set_threshold(400_000)  # as the command does
_finished_tests = count(1)


def pytest_collection_modifyitems(items):
    """The tests of one case go together, so that one worker gets them and checks the case once."""

    def case_of(item):
        is_of_cases = item.path.name in ("test_cases.py", "test_snapshots.py") and hasattr(item, "callspec")
        return (False, item.callspec.params["name"]) if is_of_cases else (True, "")

    items.sort(key=case_of)


def pytest_collection_finish():
    """No later collection needs to look at the modules and the tests themselves."""
    gc.collect()
    gc.freeze()


def pytest_runtest_logfinish():
    """A node is cyclic garbage, which is much quicker to free while it is still in the processor's cache."""
    state_of.cache_clear()  # It would keep the test's nodes alive.
    number = next(_finished_tests)
    gc.collect(0 if number % 25 else 1 if number % 500 else 2)


@pytest.fixture(autouse=True)
def no_wait_for_the_disk(request, monkeypatch):
    """Only tests of real file systems need the flush. `fstat` still refuses a descriptor that is not open."""
    if request.path.parent.name not in ("real", "vm"):
        monkeypatch.setattr(os, "fsync", os.fstat)


@pytest.fixture
def lay(tmp_path):
    """`lay("kubeadm")` or `lay("incidents/NAME")` lays out that case; `lay()` an empty root."""
    numbers = count()

    def lay(name=None, *more_layers):
        stack = cases.layers(name if "/" in name else f"nodes/{name}") if name else ()
        return LaidNode(tmp_path / f"root{next(numbers)}", [*stack, *more_layers])

    return lay


@pytest.fixture
def kubeadm(lay):
    return lay("kubeadm")


@pytest.fixture
def al2023(lay):
    return lay("eks-al2023")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (tmp_path / "repository/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "repository")
    return tmp_path / "repository"
