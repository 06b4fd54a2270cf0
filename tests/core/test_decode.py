from nodelint.core.items import Item, Member, merge
from nodelint.core.unknown import UNKNOWN_TEXT
from nodelint.core.values import Setting
from nodelint.formats.decode import Decoder

FIELDS = {"pods": "int32", "dns": ["string"], "reserved": {"*": "string"}, "auth": {"enabled": "*bool"}}


def decode(value):
    decoder = Decoder()
    return decoder, decoder.decode(value if isinstance(value, Item) else Item.of(value), FIELDS).plain()


def test_unknown_and_wrong_values_are_named_and_left_out():
    decoder, plain = decode(
        {"Pods": 1, "pods": 2**31, "dns": ["a", 1], "reserved": {"cpu": 1}, "auth": {"enabled": None}}
    )
    assert plain == {"dns": ["a"], "reserved": {}, "auth": {"enabled": None}}
    assert [unknown.member.key for unknown in decoder.unknown] == ["Pods"]
    assert [wrong.path for wrong in decoder.wrong] == [("pods",), ("dns", "1"), ("reserved", "cpu")]


def test_the_last_of_a_repeated_key_wins():
    decoder, plain = decode(Item.mapping([Member("pods", Item.of(1)), Member("pods", Item.of(2))]))
    assert plain == {"pods": 2}
    assert [repeated.lost.value.scalar for repeated in decoder.repeated] == [1]


def test_a_placeholder_has_any_type_and_is_unknown():
    decoder, _ = decode({"pods": UNKNOWN_TEXT})
    assert decoder.wrong == []
    assert not Setting.of(Item.of([UNKNOWN_TEXT])).known


def test_a_merge_remembers_what_each_value_overrode():
    merged = merge(merge(Item.of({"a": 1, "b": 0}), Item.of({"a": 2})), Item.of({"a": 3}))
    assert merged.plain() == {"a": 3, "b": 0}
    assert [earlier.value for earlier in Setting.of(merged.get("a")).overrode] == [2, 1]
