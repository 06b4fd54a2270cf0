import pytest

from nodelint.core.source import Source
from nodelint.core.words import Word
from nodelint.formats import go_values
from nodelint.formats.pflag import CommandLine

FLAGS = {"count": "int32", "name": "string", "on": "bool", "dns": "strings", "map": "mapStringString", "v": "level"}


def parse(line):
    words = [Word(Source(text).span(), known="$" not in text) for text in line.split()]
    return CommandLine(words, FLAGS, {"v": "v"})


@pytest.mark.parametrize(
    ("line", "name", "value"),
    [
        ("--count 0100", "count", 64),
        ("--count=0x20 --", "count", 32),
        ("--count=1 --count=1_0", "count", 10),
        ("-v2", "v", 2),
        ("-v=2", "v", 2),
        ("-v 2", "v", 2),
        ("--on", "on", True),
        ("--on=F", "on", False),
        ("--name --on", "name", "--on"),
        ('--dns=a,"b,c" --dns=d,', "dns", ["a", "b,c", "d", ""]),
        ('--dns=""', "dns", [""]),
        ("--dns=", "dns", []),
        ("--map=a=1,b=2, --map=a=3", "map", {"a": "3", "b": "2"}),
        ("$FLAGS --count=1", "count", 1),
        ("--name=$X", "count", None),
    ],
)
def test_accepted_lines(line, name, value):
    parsed = parse(line)
    assert not parsed.is_refused
    assert (parsed.setting(name).known, parsed.setting(name).value) == (True, value)


@pytest.mark.parametrize(
    "line",
    [
        "--Count=1",
        "-count=1",
        "---on",
        "--on false",
        "--on=no",
        "--count=",
        "--count=09",
        "--count=2147483648",
        "--name",
        "-- --on",
        "--map=a",
        '--dns=a"b',
        "-",
        "-vv",
    ],
)
def test_refused_lines(line):
    assert parse(line).is_refused


@pytest.mark.parametrize("line", ["--count=1 $FLAGS", "--count=$N", "--count $N", "$FLAGS", "$FLAG 5"])
def test_an_unknown_word_makes_unknown_what_it_could_override(line):
    assert not parse(line).setting("count").known
    assert not parse(line).is_refused


def test_an_unknown_flag_takes_its_value_along():
    parsed = parse("--gone cni --on")
    assert [(use.name, use.text) for use in parsed.unknown] == [("gone", "cni")]
    assert not parsed.strays


@pytest.mark.parametrize(
    ("text", "printed"),
    [("0", "0s"), ("90s", "1m30s"), ("1.5h", "1h30m0s"), (".1s", "100ms"), ("-1500us", "-1.5ms"), ("1m0.5s", "1m0.5s")],
)
def test_durations_print_as_in_go(text, printed):
    assert go_values.format_duration(go_values.duration(text)) == printed


@pytest.mark.parametrize("text", ["", "10", "1d", "s", "1 s", ".s", "1..5s", "9999999h", "1" * 5000 + "s"])
def test_refused_durations(text):
    assert go_values.duration(text) is None


def test_quantities():
    assert [go_values.quantity(text) for text in ("500m", "1Ki", "1k", "1e3", "1E", "-.5")] == [
        0.5,
        1024,
        1e3,
        1e3,
        1e18,
        -0.5,
    ]
    assert [go_values.quantity(text) for text in ("", "1GB", "1gi", "1 Gi", "1K", "1e")] == [None] * 6
