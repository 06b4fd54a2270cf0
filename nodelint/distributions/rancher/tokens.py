"""The token with which k3s and RKE2 join a cluster: a password, a bootstrap token, or `K10HASH::` and one of those.

Source: https://github.com/k3s-io/k3s/blob/main/pkg/clientaccess/token.go
"""

from __future__ import annotations

import hashlib
import re

from nodelint.core.findings import Where
from nodelint.core.records import NamedTuple
from nodelint.distributions.rancher.options import Options
from nodelint.distributions.rancher.values import is_meant
from nodelint.distributions.refusal import is_final
from nodelint.roots.tree import Tree

_PREFIX = "K10"
_HASH_LENGTH = 64


class Token(NamedTuple):
    text: str
    where: Where

    @property
    def ca_hash(self) -> str:
        head, separator, _ = self.text.partition("::")
        return head.removeprefix(_PREFIX) if separator and head.startswith(_PREFIX) else ""

    @property
    def _credentials(self) -> str:
        return self.text.removeprefix(_PREFIX).split("::", 1)[-1] if self.text.startswith(_PREFIX) else self.text

    @property
    def is_bootstrap_token(self) -> bool:
        return re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", self._credentials) is not None

    @property
    def password(self) -> str:
        return self._credentials.partition(":")[2] if self.text.startswith(_PREFIX) else self.text

    @property
    def is_shortened(self) -> bool:
        """As in an example, or in a file whose secrets were taken out."""
        return self.text.startswith(_PREFIX) and not re.match(rf"{_PREFIX}(?:[0-9A-Za-z]{{32}}|::)", self.text)

    @property
    def flaw(self) -> str:
        """Why it does not parse; empty if it does."""
        if len(self.ca_hash) not in (0, _HASH_LENGTH):
            return f"has {len(self.ca_hash)} characters between K10 and ::, where the CA's hash has {_HASH_LENGTH}"
        return "" if self.password or self.is_bootstrap_token else "starts with K10, and lacks its ::USER:PASSWORD"

    def is_for_other_ca(self, tree: Tree, path: str) -> bool:
        """The hash of a chain is made in another way, and is not compared."""
        file = tree.read(path) if self.ca_hash else None
        is_single = file is not None and file.text.count("BEGIN CERTIFICATE") == 1
        return bool(file and is_single and hashlib.sha256(file.data).hexdigest() != self.ca_hash)


def in_file(tree: Tree, path: str) -> Token | None:
    text = tree.text(path).strip() if tree.is_file(path) else ""
    return Token(text, path) if text else None


def of_option(options: Options, name: str) -> Token | None:
    """`token` or `agent-token`, whose file wins. None unless it is known."""
    file, word = options.last(f"{name}-file"), options.last(name)
    if file:
        token = in_file(options.machine.tree, file.text) if file.known else None
    else:
        token = Token(word.text, word.span) if word and is_meant(options, word) else None
    is_real = token and is_final(token.text) and (options.machine.options.live or not token.is_shortened)
    return token if is_real else None
