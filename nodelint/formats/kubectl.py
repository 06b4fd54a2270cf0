"""What kubectl prints of Nodes and Events, in YAML, in JSON or described, as one line for each event and condition."""

from __future__ import annotations

import re
from collections.abc import Iterator

from nodelint.core.errors import LimitPassed
from nodelint.core.items import Item, ParseError
from nodelint.core.records import NamedTuple
from nodelint.core.source import Source
from nodelint.formats import json, yaml

_OBJECTS = r'(?m)^(?:apiVersion: |\s*\{\s*"(?:apiVersion|kind)": ?")'
_KINDS = r'\bkind"?: ?"?(?:Node|Event)(?:List)?\b'
_DESCRIBED_NODE = r"(?m)^Name: +\S+ *\nRoles?: "
_TIME = r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} \S+"
_CONDITION = rf"\s+(\w+) +(True|False|Unknown) +{_TIME} +{_TIME} *(\S*) *(.*)"


class Entry(NamedTuple):
    number: int  # of its line
    text: str
    node: str = ""


def may_be_kubectl_output(start: str) -> bool:
    is_object = re.search(_OBJECTS, start[:1000]) and re.search(_KINDS, start)
    return bool(is_object or re.search(_DESCRIBED_NODE, start))


def entries(text: str) -> list[Entry] | None:
    """The events, the oldest first, and then the conditions, which tell how things are now. None for other text."""
    if re.search(_DESCRIBED_NODE, text):
        return _described(text)
    try:
        source = Source(text)
        documents = json.documents(source) if text.lstrip()[:1] == "{" else list(yaml.documents(source))
    except (ParseError, LimitPassed):
        return None
    # The API server's own lists name the kind only once.
    objects = [
        (str(one.value("kind") or document.value("kind")).removesuffix("List"), one)
        for document in documents
        for one in (_items(document, "items") if document.get("items") else [document])
    ]
    if {kind for kind, _ in objects} - {"Node", "Event"}:
        return None
    events = sorted((one for kind, one in objects if kind == "Event"), key=_last_seen)
    return [*map(_event, events), *(entry for kind, one in objects if kind == "Node" for entry in _conditions(one))]


def _described(text: str) -> list[Entry]:
    """Of a Node only the two tables count: its taints and annotations may have any words."""
    others, conditions, node, section = [], [], "", ""
    for number, line in enumerate(text.split("\n"), 1):
        if line[:1].isalpha():
            section, _, value = line.partition(":")
            node = value.strip() if section == "Name" else node
            if not section.replace(" ", "").replace("-", "").isalpha():  # something else was pasted with it
                others.append(Entry(number, line))
        elif section == "Conditions" and (match := re.match(_CONDITION, line)):
            conditions.append(Entry(number, _condition(*match.groups()), node))
        elif section == "Events":
            others.append(Entry(number, line, node))
    return [*others, *conditions]


def _conditions(node: Item) -> Iterator[Entry]:
    for one in _items(node, "status", "conditions"):
        fields = (_text(one, field) for field in ("type", "status", "reason", "message"))
        yield Entry(_line(one), _condition(*fields), _text(node, "metadata", "name"))


def _condition(*fields: str) -> str:
    """A healthy condition's name and message may have the words of its fault, so both are left out of that."""
    kind, status, reason, message = fields
    if kind.endswith("Ready"):
        is_faulty = status != "True"
    else:
        faults = "Pressure|Problem|Unhealthy|Unavailable|Deadlock|Read[Oo]nly|Corrupt|Frequent"
        is_faulty = status == "True" and bool(re.search(faults, kind))
    if is_faulty:
        return f"Node condition {kind}={status} {reason}: {message}"
    return f"Node is fine: {kind}" if status != "Unknown" and kind.endswith(("Ready", "Pressure")) else ""


def _event(event: Item) -> Entry:
    """In the form of `kubectl get events`, from the core API or from events.k8s.io."""
    about = event.get("involvedObject") or event.get("regarding") or event
    kind, name = _text(about, "kind").lower(), _text(about, "name")
    count = _text(event, "count") or _text(event, "deprecatedCount") or _text(event, "series", "count")
    columns = [
        _text(about, "namespace"),
        _last_seen(event) or "-",
        _text(event, "type"),
        _text(event, "reason"),
        f"{kind}/{name}",
        _text(event, "message") or _text(event, "note"),
        f"(x{count})" if count not in ("", "1") else "",
    ]
    return Entry(_line(event), "  ".join(filter(None, columns)), name if kind == "node" else "")


def _last_seen(event: Item) -> str:
    places = (["series", "lastObservedTime"], ["lastTimestamp"], ["deprecatedLastTimestamp"], ["eventTime"])
    return next(filter(None, (_text(event, *place) for place in places)), "")


def _items(item: Item, *path: str) -> list[Item]:
    found = item.get(*path)
    return list(found.items) if found else []


def _text(item: Item, *path: str) -> str:
    found = item.get(*path)
    return "" if found is None or found.scalar is None else " ".join(str(found.scalar).split())


def _line(item: Item) -> int:
    return item.span.source.line_at(item.span.start) if item.span else 1
