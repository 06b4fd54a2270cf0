import copy
import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from nodelint.core.edits import Manual, Splice, by_file
from nodelint.core.source import File
from nodelint.formats import yaml, yaml_edit
from tests.formats.yaml_strategies import documents, keys, seeded, strings, values


def parse(text):
    return yaml.parse_yaml_or_json(File("/f.yaml", text.encode()))


def applied(edits):
    ((file, splices),) = by_file(edits).items()
    return file.spliced(splices)


def places(item, path=()):
    """Each item below the root, with its path and its parent."""
    for key, inner in [*((member.key, member.value) for member in item.members), *enumerate(item.items)]:
        yield (*path, key), inner, item
        yield from places(inner, (*path, key))


def holder(value, path):
    for key in path[:-1]:
        value = value[key]
    return value


def assert_edited(before, edits, expected, replaced=None):
    """Only the value changes. Line ends stay, and so do comments, but for those within what was replaced."""
    after = applied(edits)
    assert repr(parse(after).plain()) == repr(expected), after
    own = replaced.lines().text if replaced else ""
    assert set(re.findall(r"# note \d+", before)) <= set(re.findall(r"# note \d+", after + own)), after
    if "\r\n" in before:
        assert not re.search(r"(?<!\r)\n|\r(?!\n)", after), after
    else:
        assert "\r" not in after


def pick(data, text, wanted=lambda item: True):
    candidates = [place for place in places(parse(text)) if wanted(place[1])]
    assume(candidates)
    return candidates[data.draw(st.integers(0, len(candidates) - 1))]


@seeded
@given(documents(), st.data(), values)
def test_replacing_a_value(document, data, new):
    value, text = copy.deepcopy(document)
    path, item, _ = pick(data, text)
    holder(value, path)[path[-1]] = new
    assert_edited(text, yaml_edit.replace(item, new), value, item.span if item.members or item.items else None)


@seeded
@given(documents(), st.data(), st.lists(keys, min_size=1, max_size=2), values)
def test_setting_a_key(document, data, key_path, new):
    value, text = copy.deepcopy(document)
    root = parse(text)
    path, mapping = data.draw(st.sampled_from([((), root), *(one[:2] for one in places(root) if one[1].members)]))
    target = holder(value, (*path, None))
    for key in key_path[:-1]:
        if not isinstance(target.get(key), dict):
            target[key] = {}
        target = target[key]
    target[key_path[-1]] = new
    old = mapping.get(key_path[0])
    lost = old.span if old and (old.members or old.items) else None
    assert_edited(text, yaml_edit.set_value(mapping, key_path, new), value, lost)


@seeded
@given(documents(), st.data())
def test_removing_entries(document, data):
    value, text = copy.deepcopy(document)
    path, _, parent = pick(data, text)
    siblings = [*parent.members, *parent.items]
    indexes = sorted(data.draw(st.sets(st.integers(0, len(siblings) - 1), min_size=1)), reverse=True)
    for index in indexes:
        del holder(value, path)[siblings[index].key if parent.members else index]
    edits = yaml_edit.remove(parent, *(siblings[index] for index in indexes))
    assert_edited(text, edits, None if not value and parent.style == "block" else value, parent.span)


@seeded
@given(documents(), st.data(), st.lists(values, min_size=1, max_size=2))
def test_appending_to_a_list(document, data, added):
    value, text = copy.deepcopy(document)
    path, item, _ = pick(data, text, lambda item: item.kind == "list")
    index = data.draw(st.integers(min(1, len(item.items)), len(item.items)))
    holder(value, path)[path[-1]][index:index] = added
    assert_edited(text, yaml_edit.append(item, *added, after=item.items[index - 1] if index else None), value)


@seeded
@given(documents(), st.data(), strings)
def test_renaming_a_key(document, data, key):
    value, text = copy.deepcopy(document)
    root = parse(text)
    assume(key not in value)
    member = data.draw(st.sampled_from(root.members))
    expected = {key if name == member.key else name: inner for name, inner in value.items()}
    assert_edited(text, yaml_edit.rename(member, key), expected)


@seeded
@given(documents(), st.data(), strings)
def test_a_splice_inside_a_string(document, data, added):
    value, text = copy.deepcopy(document)
    path, item, _ = pick(data, text, lambda item: item.kind == "string")
    start, end = sorted(data.draw(st.integers(0, len(item.scalar))) for _ in "se")
    holder(value, path)[path[-1]] = item.scalar[:start] + added + item.scalar[end:]
    edits = [Splice(item.text.span(start, end), added)]
    if item.style == "|":
        # A block keeps its own final line ends.
        written = holder(parse(applied(edits)).plain(), path)[path[-1]]
        assert written.rstrip("\n") == holder(value, path)[path[-1]].rstrip("\n")
        holder(value, path)[path[-1]] = written
    assert_edited(text, edits, value)


@seeded
@given(documents(), st.sampled_from(["|", '"']), keys, values)
def test_editing_a_document_within_a_document(document, style, key, new):
    value, inner = document
    inner = inner.replace("\r", "").rstrip(" ")
    assume(inner.endswith("\n") and not inner.endswith("\n\n") and re.sub("[\n\t]", "", inner).isprintable())
    written = "|\n" + re.sub(r"(?m)^(?=.)", "    ", inner) if style == "|" else yaml.json.quote(inner) + "\n"
    text = f"files:\n  config: {written}last: 1 # kept\n".replace("\n", "\r\n")
    root = yaml.parse_yaml_or_json(parse(text).get("files", "config").text)
    after = applied(yaml_edit.set_value(root, [key], new))
    assert yaml.parse_yaml_or_json(parse(after).get("files", "config").text).plain() == {**value, key: new}
    assert after.endswith("\r\nlast: 1 # kept\r\n")
    assert not re.search(r"(?<!\r)\n", after)


@seeded
@given(values)
def test_a_dump_reads_back(value):
    assert repr(yaml.parse(File("/f", yaml_edit.dump(value).encode())).plain()) == repr(value)


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a: 'x'  # why\n", ["a"], "y z", "a: 'y z'  # why\n"),
        ("a:\nb: 1\n", ["a"], "no", 'a: "no"\nb: 1\n'),
        ("a:\n    b: 1 # why\nc: 2\n", ["a", "d"], 3, "a:\n    b: 1 # why\n    d: 3\nc: 2\n"),
        ("# nothing yet\n", ["a", "b"], [1], "# nothing yet\na:\n  b:\n  - 1\n"),
        ("---\n", ["a"], 1, "---\na: 1\n"),
        ("a: 1\n---\nb: 2\n", ["c"], 3, "a: 1\nc: 3\n---\nb: 2\n"),
        ('{\n\t"a": 1\n}', ["b"], "x", '{\n\t"a": 1,\n\t"b": "x"\n}'),
        ("a: !!str 1\n", ["a"], 2, "a: 2\n"),
        ("x: &x {b: 1}\na:\n  <<: *x\n", ["a", "c"], 2, "x: &x {b: 1}\na:\n  <<: *x\n  c: 2\n"),
    ],
)
def test_the_exact_text_after_setting(before, path, value, after):
    assert applied(yaml_edit.set_value(parse(before), path, value)) == after


def test_removing_keeps_the_comments_of_neighbours():
    root = parse("a: [\n  x, # first\n  z, # second\n  w # third\n]\n# about b\nb: 1 # goes\nc: 2\n")
    edits = yaml_edit.remove(root.get("a"), root.get("a").items[2]) + yaml_edit.remove(root, root.member("b"))
    assert re.findall("# .*", applied(edits)) == ["# first", "# second", "# about b"]


@pytest.mark.parametrize("path", [["x", "b"], ["a", "b"], ["m", "b"]])
def test_a_shared_value_is_left_to_a_person(path):
    (edit,) = yaml_edit.set_value(parse("x: &x {b: 1}\na: *x\nm:\n  <<: *x\n"), path, 2)
    assert isinstance(edit, Manual)


@pytest.mark.parametrize("holder_key", ["x", "a", "m"])
def test_a_shared_entry_is_not_removed(holder_key):
    mapping = parse("x: &x\n  b: 1\n  c: 2\na: *x\nm:\n  <<: *x\n").get(holder_key)
    (edit,) = yaml_edit.remove(mapping, mapping.member("b"))
    assert isinstance(edit, Manual)


def test_words_of_a_list():
    flags = parse("flags:\n  - --a=1 # why\n  - '--b=2'\n").get("flags")
    first, second = (yaml_edit.ListWord(flags, item) for item in flags.items)
    edits = [*first.insert_after("--c=x,y"), Splice(second.span.sub(4), "it's")]
    assert applied(edits) == "flags:\n  - --a=1 # why\n  - --c=x,y\n  - '--b=it''s'\n"
    assert applied(second.remove()) == "flags:\n  - --a=1 # why\n"


def test_a_block_changes_only_in_the_edited_place():
    text = "a: |  # why\n    [x]\n    y = false\n\n    z = 1\nb: 2\n"
    block = parse(text).get("a").text
    start = block.text.index("false")
    assert block.span(start, start + 5).locate()[1:3] == (3, 9)
    edits = [Splice(block.span(start, start + 5), "true"), Splice(block.span().after, "w = 2\n")]
    assert applied(edits) == "a: |  # why\n    [x]\n    y = true\n\n    z = 1\n    w = 2\nb: 2\n"
