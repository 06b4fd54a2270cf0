"""MIME multipart, judged as Go's net/mail and mime/multipart judge it.

Python's email package, and so cloud-init, forgives more. So reading goes on after the first thing that Go refuses.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import islice

from nodelint.core.records import NamedTuple
from nodelint.core.source import Source, Span, Splice

_MOST_HEADERS = 8
_TOKEN = r"[!#$%&'*+.^_`{|}~0-9A-Za-z-]+"
_PARAMETER = rf'\s*;\s*({_TOKEN})\s*=\s*(?:({_TOKEN})|"((?:[^"\\\r\n]|\\.)*)")'
_HEADER_NAME = r"[!#$%&'*+.^_`|~0-9A-Za-z -]+"


class Fault(NamedTuple):
    problem: str
    span: Span
    repair: Splice | None = None


class Header(NamedTuple):
    value: str
    span: Span  # its first line


class Part(NamedTuple):
    headers: dict[str, Header]  # by name in lower case
    body: Span
    whole: Span  # with its headers

    @property
    def media_type(self) -> str:
        return media_type(self.headers)

    @property
    def encoding(self) -> str:
        header = self.headers.get("content-transfer-encoding")
        return header.value.lower() if header else ""


class Multipart(NamedTuple):
    parts: list[Part]
    fault: Fault | None  # the first thing that Go refuses
    left_over: Span | None = None  # the header of a part that follows the closing boundary


def read(source: Source) -> Multipart | None:
    """None unless the text sets out to be a multipart."""
    for line in islice(re.finditer(r"\S[^\n]*", source.text), _MOST_HEADERS):
        if re.compile(r"(?i)content-type:\s*multipart/").match(source.text, line.start()):
            return _Reader(source).read()
        is_folded = source.text.startswith(("\n ", "\n\t"), line.end()) or source.text[line.start() - 1] in " \t"
        if ":" not in line[0] and not line[0].startswith("#") and not is_folded:
            break
    return None


def media_type(headers: Mapping[str, Header]) -> str:
    header = headers.get("content-type")
    return header.value.partition(";")[0].strip().lower() if header else ""


def filename(headers: Mapping[str, Header]) -> str:
    """As Python's email package finds it, which needs no quotes around blanks."""
    for name, parameter in (("content-disposition", "filename"), ("content-type", "name")):
        if name in headers and (found := re.search(rf'(?i);\s*{parameter}\s*=\s*("[^"]*"|[^;]*)', headers[name].value)):
            return found[1].strip().strip('"')
    return ""


def parameters(content_type: str) -> dict[str, str] | None:
    """Those of a Content-Type; None if Go cannot parse it."""
    kind = re.match(rf"\s*{_TOKEN}(?:/{_TOKEN})?", content_type)
    if kind is None:
        return None
    found: dict[str, str] = {}
    position = kind.end()
    while match := re.compile(_PARAMETER).match(content_type, position):
        value = match[2] or re.sub(r'\\([][()<>@,;:\\"/?=])', r"\1", match[3])
        if found.setdefault(match[1].lower(), value) != value:
            return None
        position = match.end()
    return found if content_type[position:].strip() in ("", ";") else None


class _Reader:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.position = 0
        self.fault: Fault | None = None
        self.dashes = ""  # the boundary, as its lines begin
        self.newline = source.newline

    def refuse(self, problem: str, span: Span, repair: Splice | None = None) -> None:
        self.fault = self.fault or Fault(problem, span, repair)

    def line(self, start: int) -> Span:
        """From here to the end of the line, without the line end."""
        end = self.text.find("\n", start)
        end = len(self.text) if end < 0 else end - (end > start and self.text[end - 1] == "\r")
        return self.source.span(start, end)

    def after(self, line: Span) -> int:
        return self.text.find("\n", line.end) + 1 or len(self.text)

    def read(self) -> Multipart:
        if blanks := re.match(r"\s+", self.text):
            problem = "starts with a blank line" if "\n" in blanks[0] else "has indented headers"
            repair = Splice(self.source.span(*blanks.span()), "") if blanks[0].endswith("\n") else None
            self.refuse(f"it {problem}, so it is not read as MIME", self.line(blanks.end()), repair)
            self.position = blanks.end()
        header = self.read_headers(strict=False).get("content-type")
        if header is None:
            problem = "its Content-Type line is indented, or follows a blank line, so it is not read as MIME"
            self.refuse(problem, self.line(self.text.lower().index("content-type")))
            return Multipart([], self.fault)
        boundary = self.boundary_of(header)
        self.dashes = f"--{boundary}"
        parts = self.read_parts(header) if boundary else []
        more = re.compile(r"(?im)^content-type:[^\r\n]*").search(self.text, self.position)
        return Multipart(parts, self.fault, self.source.span(*more.span()) if more and not self.fault else None)

    def boundary_of(self, header: Header) -> str:
        found = parameters(header.value)
        if found is None:
            loose = re.search(r'(?i)boundary=([^\s";]+)', header.span.text)
            repair = Splice(header.span.sub(*loose.span(1)), f'"{loose[1]}"') if loose else None
            problem = "its boundary needs double quotes" if loose else "its Content-Type header does not parse"
            self.refuse(f"{problem}, so it is not read as MIME", header.span, repair)
            return loose[1] if loose else ""
        if not found.get("boundary"):
            self.refuse("its Content-Type header names no boundary", header.span)
        return found.get("boundary", "")

    def read_headers(self, strict: bool) -> dict[str, Header]:
        headers: dict[str, Header] = {}
        while self.position < len(self.text):
            line = self.line(self.position)
            if not line.text:
                self.position = self.after(line)
                break
            folded = re.compile(r"(?:\r?\n[ \t](?:[^\r\n]|\r(?!\n))*)*").match(self.text, line.end)
            whole = line._replace(end=folded.end()) if folded else line
            name, colon, value = re.sub(r"[ \t]*\r?\n[ \t]*", " ", whole.text).partition(":")
            is_header = colon and (not strict or (":" in line.text and re.fullmatch(_HEADER_NAME, name)))
            if not strict and not is_header and line.text.startswith("#"):
                self.refuse("a comment stands among its headers, so it is not read as MIME", line)
            elif not is_header or line.text[0] in " \t":
                problem = f"the line `{line.text.strip()[:40]}` is read as a header, since no blank line precedes it"
                self.refuse(problem, line, Splice(line.before, self.newline))
                break
            if strict and re.search(r"[\x00-\x08\x0a-\x1f\x7f]", value):
                self.refuse("a header of a part holds a control character", line)
            self.position = self.after(whole)
            headers.setdefault(name.lower(), Header(value.strip(), line))
        return headers

    def read_parts(self, header: Header) -> list[Part]:
        first = re.compile(rf"(?m)^{re.escape(self.dashes)}[ \t]*(\r?\n)").search(self.text, self.position)
        if first is None:
            self.refuse(f"no line is {self.dashes}, the boundary that its header names", header.span)
            return []
        # Until a boundary line tells it otherwise, Go knows the closing one only by CRLF.
        if early := re.compile(rf"(?m)^{re.escape(self.dashes)}--[ \t]*\r\n").search(
            self.text, self.position, first.start()
        ):
            self.refuse("its first boundary line is the closing one", self.line(early.start()))
        self.newline, self.position = first[1], first.end()
        parts = []
        while self.position < len(self.text):
            start = self.position
            headers = self.read_headers(strict=True)
            if self.position == len(self.text) and not re.search(r"(?:\A|\n)\r?\n\Z", self.text[start:]):
                break  # Go takes the end of the text in a part's headers for the end of all parts.
            kind = headers.get("content-type")
            if kind and kind.value and parameters(kind.value) is None:
                self.refuse(f"the Content-Type `{kind.value[:60]}` of a part does not parse", kind.span)
            body, is_last = self.read_body()
            parts.append(Part(headers, body, self.source.span(start, body.end)))
            if is_last:
                break
        return parts

    def read_body(self) -> tuple[Span, bool]:
        start = self.position
        ends = rf"{re.escape(self.dashes)}(?=[ \t\r\n]|--|\Z)"
        found = re.compile(ends).match(self.text, start) or re.compile(self.newline + ends).search(self.text, start)
        if found is None:
            body = self.source.span(start)
            last = self.line(self.text.rfind("\n", 0, len(self.text.rstrip())) + 1)
            closing = ("" if self.text.endswith("\n") else self.newline) + f"{self.dashes}--{self.newline}"
            repair = None if last.text.lstrip().startswith("--") else Splice(body.after, closing)
            self.refuse(f"the closing boundary {self.dashes}-- is missing", last, repair)
            self.position = len(self.text)
            return body, True
        line = self.line(found.end() - len(self.dashes))
        self.position = self.after(line)
        rest = self.text[found.end() : self.position]
        is_last = rest.startswith("--")
        if rest[2 * is_last :].lstrip(" \t") not in (self.newline, "" if is_last else self.newline):
            self.refuse(f"the boundary line `{line.text[:80]}` has other text, or another line end, after it", line)
        return self.source.span(start, found.start()), is_last
