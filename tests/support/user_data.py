"""Puts user data together."""

from textwrap import dedent, indent

COPY = "/var/lib/cloud/instances/i-0123456789abcdef0/user-data.txt"
OLD = 'plugins."io.containerd.grpc.v1.cri"'
NEW = 'plugins."io.containerd.cri.v1.runtime"'
CLUSTER = """\
cluster:
  name: demo
  apiServerEndpoint: https://demo.example.com
  certificateAuthority: cGxhY2Vob2xkZXIK
  cidr: 10.100.0.0/16
"""


def node_config(spec="", cluster=CLUSTER):
    return "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n" + indent(cluster + dedent(spec), "  ")


def toml(text):
    return "containerd:\n  config: |\n" + indent(dedent(text), "    ") + "\n"


def script(text):
    return "text/x-shellscript", f"#!/bin/bash\n{dedent(text)}\n"


def multipart(*parts):
    """A part is a type and a body; a bare string is a NodeConfig."""
    typed = [("application/node.eks.aws", part) if isinstance(part, str) else part for part in parts]
    body = "".join(f"--B\nContent-Type: {kind}\n\n{text}\n" for kind, text in typed)
    return f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n{body}--B--\n'


def line_of(text, needle):
    return text[: text.index(needle)].count("\n") + 1
