"""The cmdlets that start scripts use to find, read and write text. Each raises Unknown where it cannot tell."""

from __future__ import annotations

import ntpath
from collections.abc import Callable

from nodelint.core.items import ParseError
from nodelint.core.layers import excerpt
from nodelint.core.records import NamedTuple
from nodelint.core.source import Span
from nodelint.formats import json, traced
from nodelint.formats.powershell import methods, values
from nodelint.formats.powershell.operators import Unknown, known
from nodelint.formats.powershell.state import Save, State, file_key
from nodelint.formats.powershell.values import Value

ALIASES = {
    **dict.fromkeys(("gc", "cat", "type"), "get-content"),
    **dict.fromkeys(("cd", "chdir", "sl", "pushd", "push-location"), "set-location"),
    **dict.fromkeys(("%", "foreach"), "foreach-object"),
    **dict.fromkeys(("?", "where"), "where-object"),
    **dict.fromkeys(("echo", "write"), "write-output"),
    **dict.fromkeys(("start", "saps"), "start-process"),
    "iex": "invoke-expression",
    "select": "select-object",
    "hostname.exe": "hostname",
}
SWITCHES = ("raw", "force", "append", "nonewline", "wait", "nonewwindow", "passthru", "verbose", "parent", "leaf")


class Use(NamedTuple):
    """One use of a cmdlet. What is piped to it is its parameter "inputobject"."""

    state: State
    bound: dict[str, Value]
    span: Span

    def first(self, *names: str) -> Value:
        return next((self.bound[name] for name in names if name in self.bound), None)

    @property
    def path(self) -> Value:
        return self.first("path", "literalpath", "filepath")


def _get_content(use: Use) -> Value:
    text = use.state.read(use.path)
    if text is None or use.first("totalcount", "head", "first", "tail", "last"):
        raise Unknown
    use.state.spend(len(text.text) // 100)
    return text if use.first("raw") else values.Lines(text)


def write(state: State, path: Value, content: Value, origin: Span, encoding: str, appends: bool = False) -> None:
    """`encoding` is the one that Windows PowerShell takes."""
    text = values.whole_text(content, origin)
    encoding = encoding if state.surroundings.is_legacy else ""
    state.saves.append(Save(state.path(values.text(path, origin).text), encoding, origin, appends))
    if appends:
        text = traced.join([state.read(path) or traced.hole(origin), text], "\n")
    if written := values.plain(path):
        state.set(file_key(state.path(written)), state.bounded(text, origin))


def _set_content(use: Use, encoding: str = "default", appends: bool = False) -> Value:
    given = next((value for name, value in use.bound.items() if name[1:] and "encoding".startswith(name)), None)
    encoding = encoding if given is None else (values.plain(given) or "").lower()
    appends = appends or bool(use.first("append"))
    if appends and encoding == "utf8":
        encoding = ""  # The mark is written only to a file that is empty.
    write(use.state, use.path, use.first("value", "inputobject"), use.span, encoding, appends)
    return None


def _from_json(use: Use) -> Value:
    text = values.whole_text(use.first("inputobject"), use.span)
    try:
        return values.from_json(json.parse(excerpt(text)))
    except ParseError as error:
        raise Unknown from error


def _test_path(use: Use) -> Value:
    exists = use.state.surroundings.exists(use.state.path(known(use.path)))
    # What is absent now may be made before this line runs.
    if not exists:
        raise Unknown
    return True


def _split_path(use: Use) -> Value:
    folder, name = ntpath.split(known(use.path))
    return traced.computed(name if use.first("leaf") else folder, use.span)


def _set_location(use: Use) -> Value:
    path = values.plain(use.path)
    use.state.set("folder:", traced.computed(use.state.path(path)) if path else traced.hole(use.span))
    return None


def _select(use: Use) -> Value:
    found = values.items(use.first("inputobject"))
    if "index" in use.bound:
        return methods.index(found, use.bound["index"])
    count = values.number(use.first("first", "last"))
    if not count or not values.is_known(found):
        raise Unknown
    return found[:count] if "first" in use.bound else found[-count:]


def _host_name(use: Use) -> Value:
    if use.state.surroundings.host_name is None:
        raise Unknown
    return traced.computed(use.state.surroundings.host_name.text, use.span)


def _new_object(use: Use) -> Value:
    return [methods.call_static(known(use.first("typename")).lower(), "new", [], use.span)]  # one object, not its items


def _join_path(use: Use) -> Value:
    return methods.join_path([values.text(part, use.span) for part in (use.path, use.first("childpath"))])


def _get_command(use: Use) -> Value:
    return dict.fromkeys(("source", "path", "definition"), use.first("name"))


# The parameters in the order of position, and the function.
CMDLETS: dict[str, tuple[tuple[str, ...], Callable[[Use], Value]]] = {
    "get-content": (("path",), _get_content),
    "set-content": (("path", "value"), _set_content),
    "add-content": (("path", "value"), lambda use: _set_content(use, appends=True)),
    "out-file": (("filepath", "encoding"), lambda use: _set_content(use, "unicode")),
    "out-string": ((), lambda use: values.whole_text(use.first("inputobject"), use.span)),
    "write-output": (("inputobject",), lambda use: use.first("inputobject")),
    "convertfrom-json": (("inputobject",), _from_json),
    "test-path": (("path",), _test_path),
    "join-path": (("path", "childpath"), _join_path),
    "split-path": (("path",), _split_path),
    "set-location": (("path",), _set_location),
    "select-object": ((), _select),
    "get-command": (("name",), _get_command),
    "new-object": (("typename",), _new_object),
    "hostname": ((), _host_name),
    **dict.fromkeys(
        ("out-null", "write-host", "write-verbose", "write-warning", "write-error", "write-debug", "start-sleep"),
        ((), lambda use: None),
    ),
}
