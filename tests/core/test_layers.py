import base64
import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodelint.core.edits import Splice, by_file
from nodelint.core.errors import Unwritable
from nodelint.core.layers import Builder, Encoded, Predicted, excerpt, read_only
from nodelint.core.source import File, Location
from nodelint.core.words import Word

MARKS = [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE]


def find(source, text):
    start = source.text.index(text)
    return source.span(start, start + len(text))


def written(*splices):
    ((file, own),) = by_file(splices, through_predictions=True).items()
    return file.spliced(own)


def unquoted(file):
    """The value of `A="x \\"y\\" z"`, as a parser would build it."""
    builder = Builder()

    def escape(text):
        return text.replace('"', '\\"')

    builder.copy(find(file, "x "), escape)
    builder.add('"', find(file, '\\"'), escape)
    builder.copy(find(file, "y z"), escape)
    return builder.build()


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(MARKS), st.binary())
def test_any_bytes_encode_back_to_themselves(mark, data):
    file = File("/f", mark + data)
    assert file.encode(file.text) == mark + data


def test_a_place_counts_lines_and_columns_after_the_byte_order_mark():
    file = File("/f", "a\r\n  é = 1\r\n".encode("utf-16"))
    assert find(file, "1").locate() == Location("/f", 2, 7, 1, "  é = 1")


def test_a_place_in_unquoted_text_is_the_place_in_the_file():
    file = File("/f", b'A="x \\"y z"\n')
    assert find(unquoted(file), "z").locate().column == 10


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("z", 'q"', 'A="x \\"y q\\""\n'), ('"y', "w", 'A="x w z"\n'), ('x "y z', "", 'A=""\n')],
)
def test_a_splice_is_escaped_for_the_layer_around_it(old, new, expected):
    value = unquoted(File("/f", b'A="x \\"y z"\n'))
    assert written(Splice(find(value, old), new)) == expected


def test_quotes_between_the_pieces_of_a_splice_stay():
    file, builder = File("/f", b'ab"cd"'), Builder()
    builder.copy(find(file, "ab"))
    builder.copy(find(file, "cd"))
    assert written(Splice(find(builder.build(), "bc"), "X")) == 'aX"d"'


def test_splices_at_different_depths_meet_in_one_encoding():
    file = File("/f", b"data: " + base64.b64encode(b"one two"))
    decoded = Encoded("one two", file.span(6), lambda text: base64.b64encode(text.encode()).decode())
    inner = excerpt(find(decoded, "two"))
    result = written(Splice(find(decoded, "one"), "1"), Splice(inner.span(), "2"))
    assert base64.b64decode(result[6:]) == b"1 2"


def test_a_predicted_file_leads_to_what_it_is_made_from():
    user_data, builder = File("/user-data", b"x\npods: 5\n"), Builder()
    builder.add("generated\n")
    builder.copy(find(user_data, "pods: 5"))
    predicted = Predicted("/etc/config", builder.build())
    assert str(find(predicted, "5").locate()) == "/user-data:2:7"
    assert str(find(predicted, "generated").locate()) == "/etc/config:1:1"
    assert written(Splice(find(predicted, "5"), "6")) == "x\npods: 6\n"
    with pytest.raises(Unwritable):
        written(Splice(find(predicted, "generated"), ""))


def test_computed_text_is_not_written():
    with pytest.raises(Unwritable):
        written(Splice(excerpt(File("/f", b"$(hostname)").span(), read_only).span(), "node1"))


def test_overlapping_replacements_are_refused():
    file = File("/f", b"abc")
    with pytest.raises(Unwritable):
        written(Splice(file.span(0, 2), "x"), Splice(file.span(1, 3), "y"))


@pytest.mark.parametrize(
    ("doomed", "left"), [("a", "--b --c"), ("b", "--a --c"), ("c", "--a --b"), ("ab", "--c"), ("abc", "")]
)
def test_a_removed_word_takes_one_blank_with_it(doomed, left):
    file = File("/f", b"--a --b --c")
    assert written(*(edit for name in doomed for edit in Word(find(file, f"--{name}")).remove())).strip() == left
