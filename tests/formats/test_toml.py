import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from nodelint.core.errors import LimitPassed, Unwritable
from nodelint.core.items import ParseError
from nodelint.core.source import File, Source
from nodelint.formats import toml, toml_edit
from nodelint.formats.toml_edit import Editor

VALID = r'''
# a comment with "quotes" and [brackets]
title = "a # b \"c\" \u00e9\t"
path = 'C:\k\cni'
numbers = [ 1, -2, +3, 0x1F, 1_000, 1.5, 1e3, # why
  [true, false], ]
when = 1979-05-27 07:32:00Z
long = """
one \
  two"""""
raw = QQQ
a\bQQQ
dotted . "key.x".y = { a.b = 1, c = [{ d = 2 }] }
[a.b]
[ a ]
x = 1
[[list]]
[list.inner]
[[list]]
[list.inner]
'''.replace("QQQ", "'" * 3)

keys = st.text(max_size=4)
values = st.recursive(
    st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


def edited(text, change):
    source = Source(text)
    editor = Editor(source)
    change(editor)
    assert source.spliced(editor.edits()) == editor.source.text
    return editor.source.text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_reads_what_tomli_reads(newline):
    assert toml.parse(Source(VALID.replace("\n", newline))).plain() == tomli.loads(VALID)


@given(st.dictionaries(keys, values))
@settings(deadline=None, max_examples=25, derandomize=True)
def test_what_is_dumped_reads_back(table):
    text = toml_edit.dump(table)
    assert tomli.loads(text) == toml.parse(Source(text)).plain() == table


@given(st.text("ab.=[]{},\"'\\#\n 1", max_size=30))
@settings(deadline=None, max_examples=200, derandomize=True)
def test_accepts_nothing_that_tomli_refuses(text):
    try:
        root = toml.parse(Source(text))
    except ParseError:
        return
    assert root.plain() == tomli.loads(text)


def test_values_know_their_place():
    place = toml.parse(File("/c.toml", b"[a]\r\n\tb = { c = true }\r\n")).get("a", "b", "c").span.locate()
    assert (place.line, place.column, place.width) == (2, 12, 4)


@pytest.mark.parametrize(
    ("data", "kind"),
    [
        (b"\xef\xbb\xbfa = 1", "byte-order-mark"),
        ("a = 1".encode("utf-16"), "utf-16"),
        (b"[a]\n[a]", "repeated-table"),
        (b"[a]\n['a']", "reopened-table"),
        (b"a.b = 1\n[a]", "reopened-table"),
        (b"a = 1\na = 1", "repeated-key"),
        (b"a = { b = 1, b = 2 }", "repeated-inline-key"),
        (b"[a] b = 1", "after-header"),
        (b"a = {\nb = 1 }", "inline-line-break"),
        (b"a = { b = 1, }", "inline-trailing-comma"),
        (rb'a = "C:\etc"', "escape-e"),
        (rb'a = "\x41"', "escape-x"),
        (rb'a = "\/"', "escape-loose"),
        (rb'a = "C:\k"', "escape-unknown"),
        (rb'a = "C:\k\"', "escape-unknown"),
        (b"# caf\xe9", "stray-byte"),
        (b"a = 'x\ny'", "literal-line-break"),
    ],
)
def test_an_oddity_is_refused_unless_the_dialect_tolerates_it(data, kind):
    file = File("/c.toml", data)
    with pytest.raises(ParseError):
        toml.parse(file)
    assert toml.parse(file, [kind]).kind == "mapping"


@pytest.mark.parametrize("text", ["a = " + "[" * 500, "a" + ".a" * 500 + " = 1", "a = " + "{a=" * 500])
def test_nesting_is_limited(text):
    with pytest.raises(LimitPassed):
        toml.parse(Source(text))


@pytest.mark.parametrize(
    ("before", "path", "after"),
    [
        ("[a]\n\tb = 1  # why\n", ("a", "b"), "[a]\n\tb = true  # why\n"),
        ("[a]\r\n\tb = 1\r\n# c\r\n[c]", ("a", "x"), "[a]\r\n\tb = 1\r\n\tx = true\r\n# c\r\n[c]"),
        ("[a]\n b = 1", ("a", "x"), "[a]\n b = 1\n x = true"),
        ("[a]\n b = 1\n # b\n# c\n[c]\n", ("a", "n", "x"), "[a]\n b = 1\n # b\n[a.n]\n x = true\n# c\n[c]\n"),
        ("a = { b = 1 }\n", ("a", "n", "x"), "a = { b = 1, n.x = true }\n"),
        ("a = {}\n", ("a", "x"), "a = { x = true }\n"),
        ("[a]\nb.c = 1\nd = 2\n", ("a", "b", "x"), "[a]\nb.c = 1\nb.x = true\nd = 2\n"),
        ("# top\n\n# a\n[a]\n", ("x",), "# top\nx = true\n\n# a\n[a]\n"),
        ("[a]\n  [a.b]\n    c = 1\n", ("a", "b", "n", "x"), "[a]\n  [a.b]\n    c = 1\n    [a.b.n]\n      x = true\n"),
        ("", ("a.b", "x"), '["a.b"]\n  x = true\n'),
    ],
)
def test_set(before, path, after):
    assert edited(before, lambda editor: editor.set(path, True)) == after


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("[a]\nb = 1 # x\n", "a.b", "a.c", "[a]\nc = 1 # x\n"),
        ("[a]\nb = 1\n[a.c] # x\n", "a", "z.y", "[z.y]\nb = 1\n[z.y.c] # x\n"),
        ("[a]\nb = 1\n", "a.b", "z.c", "[z]\nc = 1\n"),
        ("[a]\nk = 0\n# b\nb = 0x1 # x\n[z]\n", "a.b", "z.b", "[a]\nk = 0\n[z]\n# b\nb = 0x1 # x\n"),
        ("[a]\nb = 1\nc = 2\n[z]\nb = 1\n", "a", "z", "[z]\nb = 1\nc = 2\n"),
        ("a = { b = 1, c = 2 }\n", "a.c", "c", "a = { b = 1 }\nc = 2\n"),
    ],
)
def test_move(before, old, new, after):
    assert edited(before, lambda editor: editor.move(tuple(old.split(".")), tuple(new.split(".")))) == after


def test_remove_keeps_comments():
    assert (
        edited("# a\n[a]\n  b = 1  # why\n[a.c]\n[d]\n", lambda editor: editor.remove(("a",))) == "# a\n  # why\n[d]\n"
    )


def test_repeats_are_merged():
    assert edited("[a]\nb = 1\n[c]\n[a]\nb = 1\nd = 2\n", Editor.merge_repeats) == "[a]\nb = 1\nd = 2\n[c]\n"


@pytest.mark.parametrize("change", [Editor.merge_repeats, lambda editor: editor.move(("b",), ("c",))])
def test_conflicting_values_are_left_to_a_person(change):
    with pytest.raises(Unwritable):
        edited("b = 1\nc = 2\nb = true\n", change)
