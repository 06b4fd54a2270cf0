"""What is wrong with a file, a directory or a socket that a daemon needs.

Each function gives a Flaw, or None where the path is usable. UNSEEN means that the node's files do not tell.
"""

from __future__ import annotations

import posixpath

from nodelint.core.records import NamedTuple
from nodelint.formats import fstab, x509
from nodelint.models.machine import Machine


class Flaw(NamedTuple):
    """`kind` is a key of PREDICATES. `path` is at fault, and may lie above the one that was asked for."""

    kind: str
    path: str = ""


UNSEEN = Flaw("unseen")
_BYTE_ORDER_MARKS = ("\xef\xbb\xbf", "\xff\xfe", "\xfe\xff")
PREDICATES = {
    "absent": "does not exist",
    "dangling-link": "is a link to something that does not exist",
    "is-directory": "is a directory",
    "not-directory": "is not a directory",
    "empty-file": "is empty",
    "no-certificate": "holds no PEM certificate",
    "byte-order-mark": "begins with a byte order mark, which hides its PEM certificate",
    "no-key": "holds no unencrypted PEM private key",
    "other-key": "holds a key that does not match the certificate",
    "long-socket": "is too long for a socket's path",
}


def of_file(machine: Machine, path: str, may_be_empty: bool = False) -> Flaw | None:
    """For a file that the daemon reads. One that joining the cluster will write is taken to be usable."""
    tree = machine.tree
    if tree.is_folder(path):
        return Flaw("is-directory", path)
    if _is_surely_absent(machine, path):
        return Flaw("dangling-link" if tree.link_target(path) else "absent", path)
    if machine.provisioning.will_write(path):
        return None
    file = tree.read(path)
    if file is None:
        return UNSEEN
    return None if file.data or may_be_empty else Flaw("empty-file", path)


def of_directory(machine: Machine, path: str) -> Flaw | None:
    """For a directory that the daemon creates, with its parents, if it is not there."""
    tree, path = machine.tree, posixpath.normpath(f"/{path.lstrip('/')}")
    while path != "/" and not tree.is_folder(path):
        if tree.exists(path):
            return Flaw("not-directory", path)
        if tree.link_target(path):
            # /var/run leads to /run, which an image may lack and whose content is made at boot.
            return Flaw("dangling-link", path) if _is_surely_absent(machine, f"{path}/content") else None
        path = posixpath.dirname(path)
    return None


def of_socket(machine: Machine, path: str, longest: int = 107) -> Flaw | None:
    """For a Unix socket on which the daemon listens, after it has removed any file of that name."""
    if len(path.encode(errors="replace")) > longest:
        return Flaw("long-socket", path)
    if path.endswith("/") or (machine.tree.is_folder(path) and not machine.tree.link_target(path)):
        return Flaw("is-directory", path)
    return of_directory(machine, posixpath.dirname(path))


def of_key_pair(machine: Machine, certificate: str, key: str) -> Flaw | None:
    """For two paths, or one twice, that Go's `tls.LoadX509KeyPair` reads."""
    flaws = [flaw for path in (certificate, key) if (flaw := of_file(machine, path))]
    certificate_text, key_text = (_pem(machine, path) for path in (certificate, key))
    if flaws or not certificate_text or not key_text:
        return min(flaws, key=lambda flaw: flaw == UNSEEN, default=None)
    return of_pem_pair(certificate_text, key_text, certificate, key)


def of_pem_pair(certificate_text: str, key_text: str, certificate: str, key: str) -> Flaw | None:
    """For two texts, and the names by which a flaw calls them."""
    if flaw := _of_certificate_text(certificate_text, certificate):
        return flaw
    if not x509.private_key(key_text):
        return Flaw("no-key", key)
    return {True: None, False: Flaw("other-key", key), None: UNSEEN}[x509.is_pair(certificate_text, key_text)]


def of_certificates(machine: Machine, path: str) -> Flaw | None:
    """For a file of certificate authorities, where `of_file` has found no flaw."""
    text = _pem(machine, path)
    return _of_certificate_text(text, path) if text else None


def _of_certificate_text(text: str, path: str) -> Flaw | None:
    if x509.not_after(text):
        return None
    return Flaw("byte-order-mark" if text.startswith(_BYTE_ORDER_MARKS) else "no-certificate", path)


def _pem(machine: Machine, path: str) -> str:
    """Go reads the bytes as they are."""
    file = machine.tree.read(path)
    return file.data.decode("latin-1") if file else ""


def _is_surely_absent(machine: Machine, path: str) -> bool:
    """An image does not hold what is on a file system that the node mounts at boot."""
    if not machine.missing(path):
        return False
    if machine.options.live or machine.is_windows:
        return True
    tree = machine.tree
    table = tree.read("/etc/fstab")
    mounted = {entry.where.rstrip("/") for entry in fstab.parse(table)} if table else set()
    place = tree.resolve(path)
    while not tree.names(place) and place != "/":
        unit = place[1:].replace("-", "\\x2d").replace("/", "-")
        if place in mounted or f"{unit}.mount" in tree.names("/etc/systemd/system"):
            return False
        place = posixpath.dirname(place)
    return True
