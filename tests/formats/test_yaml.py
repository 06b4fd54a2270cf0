import json as library

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodelint.core.errors import LimitPassed
from nodelint.core.items import ParseError
from nodelint.core.limits import Limit
from nodelint.core.source import File, encode_text
from nodelint.formats import json, yaml
from nodelint.formats.yaml_survey import refuse_excess
from tests.formats.yaml_strategies import documents, seeded, values


def file(text):
    return File("/f", encode_text(text))


def nodes(item):
    return 1 + sum(map(nodes, item.items)) + sum(1 + nodes(member.value) for member in item.members)


@seeded
@given(documents())
def test_a_document_means_what_was_written(document):
    value, text = document
    assert repr(yaml.parse_yaml_or_json(file(text)).plain()) == repr(value)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        *[("no", False), ("Off", False), ("y", True), ("'no'", "no"), ("~", None), ("", None), ("nO", "nO")],
        *[("0100", 64), ("4_096", 4096), ("50.0", 50), ("1e2", 100), ("0x1F", 31), ("1.5", 1.5), ("1:30", "1:30")],
        *[("2024-01-02", "2024-01-02"), ("10.0.0.1", "10.0.0.1"), ("!!str 5", "5"), ('!!int "5"', 5)],
        *[(">\n  b\n  c", "b c"), ("b\n  c", "b c"), ("\tb\t# why", "b"), ("[http://b:1/c]", ["http://b:1/c"])],
        ('"\\a"', "\a"),
    ],
)
def test_scalars_resolve_as_in_go(written, meant):
    assert repr(yaml.parse(file(f"a: {written}")).value("a")) == repr(meant)


def test_repeated_and_merged_keys():
    root = yaml.parse(file("x: &x {b: 1, c: 1}\na:\n  <<: *x\n  c: 2\nk: 1\nk: 2\n"))
    assert [member.key for member in root.members] == ["x", "a", "k", "k"]
    assert (root.value("a"), root.value("k")) == ({"b": 1, "c": 2}, 2)


def test_places_count_characters_after_a_mark_and_crlf():
    root = yaml.parse(File("/f", "é: 😀\r\nb: [😀, 'x']\r\n".encode("utf-16")))
    assert root.get("b").items[1].span.locate()[1:4] == (2, 8, 3)


def test_only_the_first_document_is_parsed():
    source = file("a: 1\n---\n# nothing\n---\nb: [\n")
    root = yaml.parse(source)
    assert root.plain() == {"a": 1}
    assert yaml.further_document(source, root).locate().line == 4


@pytest.mark.parametrize(
    ("reader", "text", "line", "message"),
    [
        (yaml, "a:\n\tb: 1\n", 2, "tab"),
        (yaml, 'a: 1\nb: "C:\\k"\n', 2, "escape"),
        (yaml, "a: *b\n", 1, "unknown anchor"),
        (yaml, "a: &a [*a]\n", 1, "unknown anchor"),
        (yaml, "a: 1\nb: \udcff\n", 2, "no UTF-8"),
        (yaml, "a: .inf\n", 1, "JSON"),
        (yaml, "[a]: 1\n", 1, "a key must be"),
        (json, '{\n"a": 1,\n}', 2, "trailing comma"),
        (json, '{"a": NaN}', 1, "NaN"),
        (json, '{"a": 1}\n// why', 2, "extra data"),
        (json, "", 1, "expecting value"),
    ],
)
def test_an_error_names_its_line_and_cause(reader, text, line, message):
    with pytest.raises(ParseError, match=message) as caught:
        reader.parse(file(text))
    assert caught.value.span.locate().line == line


@seeded
@given(
    st.lists(st.sampled_from([*"a1 \n\r\t:-,[]{}'\"\\#&*!|>%?\0\x85", "---", "<<", "%YAML 1.", "!!int "]), max_size=12)
)
def test_no_text_gives_another_exception(parts):
    source = file("".join(parts))
    refuse_excess(source.text, "/f", Limit(100, ""), first_only=False)
    for reader in (yaml.documents, lambda source: [json.parse(source)]):
        try:
            assert all(item.span.end <= len(source.text) for item in reader(source))
        except ParseError as error:
            assert error.span.locate()


@seeded
@given(values, st.booleans())
def test_each_json_span_holds_its_value(value, only_ascii):
    waiting = [json.parse(file(library.dumps(value, ensure_ascii=only_ascii, indent=1)))]
    assert waiting[0].plain() == value
    while waiting:
        item = waiting.pop()
        assert library.loads(item.span.text) == item.plain()
        waiting += [*item.items, *(member.value for member in item.members)]


@seeded
@given(documents())
def test_the_survey_counts_nearly_all_nodes_and_never_more(document):
    text = document[1]
    total = nodes(yaml.parse_yaml_or_json(file(text)))
    refuse_excess(text, "/f", Limit(total, "all"), first_only=True)
    with pytest.raises(LimitPassed):
        refuse_excess(text, "/f", Limit(total - 2, "fewer"), first_only=True)


BOMB = "a0: &a0 [x, x, x]\n" + "".join(f"a{n + 1}: &a{n + 1}\n" + f"  - *a{n}\n" * 9 for n in range(9))
BEYOND = {
    "a list": ("- a\n" * 100_001, "100,000"),
    "brackets": ("[" + "1," * 100_001 + "]", "100,000"),
    "aliases": ("# padding\n" * 2000 + BOMB, "100,000"),
    "deep brackets": ("[" * 20_000, "100 levels"),
    "deep dashes": ("- " * 20_000, "100 levels"),
    "deep keys": ("".join(" " * n + "a:\n" for n in range(200)), "100 levels"),
}


@pytest.mark.parametrize("name", BEYOND)
def test_a_large_text_is_refused_without_parsing_it(name, monkeypatch):
    monkeypatch.delattr(yaml, "_Composer")
    text, limit = BEYOND[name]
    with pytest.raises(LimitPassed, match=limit):
        yaml.parse(file(text))


def test_a_small_text_can_pass_a_limit_through_aliases():
    with pytest.raises(LimitPassed, match="100,000"):
        list(yaml.documents(file(BOMB)))
    with pytest.raises(LimitPassed, match="100 levels"):
        yaml.parse(file("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(100))))


@pytest.mark.parametrize("reader", [yaml, json])
def test_the_edge_of_the_nesting_limit(reader):
    assert nodes(reader.parse(file("[" * 100 + "1" + "]" * 100 + " " * 20_000))) == 101
    with pytest.raises(LimitPassed, match="100 levels"):
        reader.parse(file("[" * 101 + "]" * 101))


def test_json_has_the_limit_on_nodes_too():
    with pytest.raises(LimitPassed, match="100,000"):
        json.parse(file("[" + "1," * 100_000 + "1]"))


@pytest.mark.parametrize("template", ["a: |\n  %s", "a: '\n  %s'", 'a: "\\"\n  %s"', "a: x\n  %s", "a: 1\n---\n%s"])
def test_the_survey_takes_no_text_for_structure(template):
    source = file(template % ("- [[[[[[[[[[\n  " * 2000))
    assert nodes(yaml.parse(source)) == 3
