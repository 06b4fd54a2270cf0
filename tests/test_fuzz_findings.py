"""Replays what fuzzing has found, and the inputs that it starts from."""

import pytest

from tests.fuzz.targets import FOUND, TARGETS, seeds


@pytest.mark.parametrize("name", TARGETS)
def test_a_parser_does_no_worse_than_refuse(name):
    inputs = [*seeds(name), *(path.read_bytes() for path in FOUND.glob(f"{name}-*"))]
    assert inputs
    for data in inputs:
        TARGETS[name].run(data)
