"""The quick NamedTuple behaves as the real one does."""

from __future__ import annotations

import pickle
import typing

import pytest

from nodelint.core import records


class Real(typing.NamedTuple):
    name: str
    size: int = 1


class Quick(records.NamedTuple):
    """A page."""

    name: str
    size: int = 1

    @property
    def doubled(self):
        return 2 * self.size

    def __str__(self):
        return self.name


@pytest.mark.parametrize("attribute", ["_fields", "_field_defaults", "__module__", "__bases__", "__slots__"])
def test_the_class_is_like_the_real_one(attribute):
    assert getattr(Quick, attribute) == getattr(Real, attribute)


def test_types_and_page_stay_for_those_who_ask():
    assert typing.get_type_hints(Quick) == {"name": str, "size": int}
    assert Quick.__doc__ == "A page."


def test_fields_are_given_by_position_or_by_name():
    assert Quick(size=2, name="a") == Quick("a", 2) == Quick._make(["a", 2])
    assert Quick("a")._asdict() == Real("a")._asdict()
    with pytest.raises(TypeError, match="name"):
        Quick(size=2)
    with pytest.raises(ValueError, match="length"):
        Quick("a")._replace(length=2)


def test_a_record_keeps_its_methods_through_a_change_and_another_process():
    copied = pickle.loads(pickle.dumps(Quick("a")._replace(size=4)))
    assert (copied, copied.doubled, str(copied), repr(copied)) == (("a", 4), 8, "a", "Quick(name='a', size=4)")
