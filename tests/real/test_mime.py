"""nodelint's reading of MIME against the Go libraries that nodeadm and Karpenter use."""

import json
import os
import random
from pathlib import Path

from nodelint.core.source import Source
from nodelint.formats import mime
from tests.real import programs
from tests.support.user_data import multipart, node_config, script

LINES = ["", " ", "---", "--B", "--B--", "--B ", "--B-", "--Bx", "--B x", "#!/bin/sh", "# a: b", "X-Note: a", "a b: c"]
CHANGES = [
    ('"B"', "B"),
    ('"B"', "'B'"),
    ('"B"', '"B";'),
    ('"B"', '"B'),
    ("; ", ";\n "),
    ("; ", " "),
    ("boundary", "BOUNDARY"),
    ("Content-Type", "content-type"),
    ("Type: ", "Type:"),
    ("Type:", "Type :"),
    ("script", 'script; charset="us-ascii"'),
    ("script", "script; charset"),
    ("script", "script;"),
]


def mutated(generator):
    lines = multipart(node_config(cluster="a: b\n"), script("echo")).splitlines(keepends=True)
    for _ in range(generator.randint(1, 3)):
        at = generator.randrange(len(lines))
        lines[at : at + 1] = generator.choice(
            [
                [],
                [generator.choice(LINES) + "\n", lines[at]],
                [" " + lines[at]],
                [lines[at].replace("\n", generator.choice(["\r\n", " \n", ""]))],
                [lines[at].replace(*generator.choice(CHANGES))],
            ]
        )
    text = "".join(lines).replace(*generator.choice(CHANGES)) if generator.random() < 0.3 else "".join(lines)
    text = text.replace("B", generator.choice(["//", "==B=="])) if generator.random() < 0.2 else text
    return text.replace("\n", "\r\n") if generator.random() < 0.2 else text


def ours(text):
    found = mime.read(Source(text))
    return None if found is None or found.fault else [[part.media_type, part.body.text] for part in found.parts]


def test_every_verdict_and_part_agrees():
    """A multipart with no part at all counts as refused: nodeadm finds no NodeConfig either way."""
    generator = random.Random(1)
    texts = [mutated(generator) for _ in range(programs.SAMPLES or 5000)]
    go = programs.conda("go-nocgo=1.24") / "bin/go"
    environment = {**os.environ, "GOCACHE": str(programs.CACHE / "go-build"), "CGO_ENABLED": "0"}
    given = "".join(json.dumps(text) + "\n" for text in texts)
    printed = programs.run(go, "run", Path(__file__).with_name("read_multipart.go"), input=given, env=environment)
    theirs = [json.loads(line) for line in printed.splitlines()]
    assert len(theirs) == len(texts)
    assert 0.2 < theirs.count(None) / len(texts) < 0.8
    assert [(text, parts) for text, parts in zip(texts, theirs) if (ours(text) or None) != (parts or None)][:6] == []
