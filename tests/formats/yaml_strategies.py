"""Random YAML, written in the many ways that people write it. The writer shares no code with nodelint's."""

import json
import os
import re
from itertools import count
from random import Random

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

seeded = settings(
    derandomize=True,
    database=None,
    phases=[Phase.generate],
    deadline=None,
    max_examples=int(os.environ.get("NODELINT_SAMPLES", "0")) or 50,
    suppress_health_check=list(HealthCheck),
)

keys = st.sampled_from(["a", "b", "c", "maxPods", "memory.available", "kubernetes.io/os", "no", "1", "x y", "<<"])
awkward = ["", " ", "yes", "010", "1e3", "a: b", "a #b", "- a", "[a]", "a,b", "it's", '"', "C:\\k", "é😀", "*a", "~"]
words = st.sampled_from(["systemd", "--v=2", "500Mi", "two words", "/run/x.sock", "unix:///run/x", *awkward])
paragraphs = st.sampled_from(["one\ntwo\n", "one\n  two\n\nthree", "#!/bin/sh\n# why\n- x: [\n", "x\n\n", "\tx\n"])
strings = st.one_of(words, paragraphs, st.text("ab :#-'\"\\\n\t,[{|>%?!&\x07\x7f\x85\u2028", max_size=5))
scalars = st.one_of(strings, st.integers(-5, 5000), st.booleans(), st.none(), st.just(1.5))
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3), max_leaves=8
)
mappings = st.dictionaries(keys, values, min_size=1, max_size=4)


@st.composite
def documents(draw):
    """A mapping, and text that means it. Every comment is `# note N`, with its own N."""
    value, random = draw(mappings), Random(draw(st.integers(0, 2**32)))
    if random.random() < 0.15:
        text = json.dumps(value, indent=random.choice([None, 2, "\t"]), ensure_ascii=False) + "\n"
    else:
        text = random.choice(["", "---\n", "# note 0\n"]) + _Writer(random).block(value, 0)
    if random.random() < 0.2 and "|" not in text:
        text = text.rstrip("\n")
    return value, text.replace("\n", random.choice(["\n", "\r\n"]))


class _Writer:
    def __init__(self, random):
        self.random = random
        self.numbers = count(1)

    def comment(self, lead=" "):
        return f"{lead}# note {next(self.numbers)}" if self.random.random() > 0.7 else ""

    def block(self, value, column):
        lines = []
        is_mapping = isinstance(value, dict)
        for key, inner in value.items() if is_mapping else enumerate(value):
            if own_line := self.comment(" " * column):
                lines.append(own_line + "\n")
            lines.append(" " * column + (f"{self.inline(key)}:" if is_mapping else "-"))
            lines.append(self.under(inner, column, is_mapping))
        return "".join(lines)

    def under(self, value, column, has_key):
        if isinstance(value, (dict, list)) and value and self.random.random() < 0.75:
            step = self.random.choice([0, 2] if has_key and isinstance(value, list) else [2, 4])
            text = self.block(value, column + step)
            shares_line = not has_key and not text.lstrip().startswith("#") and self.random.random() < 0.8
            return text[column + 1 :] if shares_line else f"{self.comment()}\n{text}"
        if isinstance(value, str) and re.fullmatch(r"[!-~][ -~\n]*", value) and self.random.random() > 0.6:
            body = value.rstrip("\n")
            header = "|" + {0: "-", 1: ""}.get(len(value) - len(body), "+")
            lines = value.removesuffix("\n").split("\n")
            return f" {header}{self.comment()}\n" + "".join(
                f"{' ' * (column + 2) if one else ''}{one}\n" for one in lines
            )
        text = "" if value is None and self.random.random() < 0.5 else f" {self.inline(value, column)}"
        return f"{text}{self.comment()}\n"

    def inline(self, value, column=0):
        if isinstance(value, (dict, list)):
            is_mapping = isinstance(value, dict)
            parts = [
                (f"{self.inline(key)}: " if is_mapping else "") + self.inline(inner, column)
                for key, inner in (value.items() if is_mapping else enumerate(value))
            ]
            if parts and self.random.random() > 0.8:
                lead = "\n" + " " * (column + 2)
                parts = [lead + f"{self.comment()}{lead}".join([*(f"{part}," for part in parts[:-1]), parts[-1]])]
                parts[0] += self.random.choice(["", ","]) + lead
            return ("{%s}" if is_mapping else "[%s]") % ", ".join(parts)
        if not isinstance(value, str):
            return json.dumps(value)
        styles = [json.dumps(value, ensure_ascii=not value.isprintable())]
        if value.isprintable():
            styles.append("'" + value.replace("'", "''") + "'")
        if re.fullmatch(r"(--)?[a-z/][a-zA-Z0-9./=]*( [a-z]+)?", value) and value not in ("no", "yes"):
            styles += [value] * 3
        return self.random.choice(styles[::-1])
