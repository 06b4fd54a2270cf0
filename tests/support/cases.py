"""Reads the cases in tests/cases and lays them out as a node's files. tests/cases/README.md has the format."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import tomli

from tests.support import packing

CASES = Path(__file__).parents[1] / "cases"
OPENSSL = shutil.which("openssl") or "openssl"  # found now, since some tests change PATH


@cache
def layers(name):
    """The bases of a case such as `nodes/kubeadm`, deepest first, then the case itself."""
    case = tomli.loads((CASES / f"{name}.toml").read_text(encoding="utf-8"))
    return (*layers(f"nodes/{case['base']}"), case) if "base" in case else (case,)


def all_cases():
    """Those that describe a node."""
    return sorted(f"{path.parent.name}/{path.stem}" for path in CASES.glob("*/*.toml") if path.parent.name != "logs")


def log_cases():
    return sorted(f"logs/{path.stem}" for path in CASES.glob("logs/*.toml"))


def runnable_cases():
    """Python 3.9 has no parser for HCL."""
    return [name for name in all_cases() if sys.version_info >= (3, 10) or not _holds_hcl(name)]


def _holds_hcl(name):
    return any(path.endswith((".tf", ".pkr.hcl")) for path in layers(name)[-1].get("files", {}))


def clear(root, path):
    """The place of a node's path under `root`, emptied and with its folders made."""
    place = root / path.lstrip("/")
    _make_folder(str(root), os.path.dirname(path.strip("/")))
    if os.path.lexists(place):
        if place.is_dir() and not place.is_symlink():
            shutil.rmtree(place)
        else:
            place.unlink()
    return place


def _make_folder(root, folder):
    """Every file of every test passes here, so this resolves only what may lead out of the root."""
    place = root
    for name in folder.split("/"):
        place = f"{place}/{name}"
        if name == ".." or os.path.islink(place):
            place = os.path.realpath(place)
            assert Path(place).is_relative_to(os.path.realpath(root)), f"/{folder} leads out of the root"
    if not os.path.isdir(place):
        os.makedirs(place)


def add_program(root, path):
    place = clear(root, path)
    place.write_bytes(b"\x7fELF placeholder\n")
    place.chmod(0o755)


@cache
def certificate_and_key(name="node-1"):
    """A self-signed certificate and its key as PEM, made anew in each run so that no private key is committed."""
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN={name} -keyout -"
    pem = subprocess.run([OPENSSL, *request.split()], capture_output=True, text=True, check=True).stdout
    key, begin, certificate = pem.partition("-----BEGIN CERTIFICATE-----")
    return begin + certificate, key


def lay_out(stack, root):
    """Writes the layers under `root`, and gives nodelint's arguments for that node."""
    known, arguments = {}, []
    for layer in stack:
        for path in layer.get("remove", []):
            clear(root, path)
        for path in layer.get("executables", []):
            add_program(root, path)
        for path in layer.get("certificates", []):
            clear(root, path).write_text(certificate_and_key()[0])
        for path in layer.get("key_pairs", []):
            clear(root, path).write_text("".join(certificate_and_key()))
        for path, file in _files_of(layer, known).items():
            text = file["text"].replace("\n", file.get("newline", "\n"))
            clear(root, path).write_bytes(text.encode(file.get("encoding", "utf-8")))
        for path, target in layer.get("links", {}).items():
            clear(root, path).symlink_to(target)
        arguments += [word.replace("{root}", str(root)) for word in layer.get("args", [])]
        arguments += [f"--{name}-version={layer[name]}" for name in ("containerd", "kubelet") if name in layer]
    form = packed_as(stack)
    place = packing.pack(root, form) if form else root
    return arguments if any(layer.get("rootless") for layer in stack) else [*arguments, f"--root={place}"]


def packed_as(stack):
    return next((layer["packed"] for layer in stack if "packed" in layer), None)


def is_writable(name):
    """Archives and support bundles are only read."""
    return not name.startswith("bundles/")


def _files_of(layer, known):
    files = {path: {"text": file} if isinstance(file, str) else file for path, file in layer.get("files", {}).items()}
    known.update(files)
    for edit in layer.get("edit", []):
        file = known[edit["path"]]
        assert file["text"].count(edit["old"]) == 1, f"{edit['old']!r} must stand once in {edit['path']}"
        files[edit["path"]] = known[edit["path"]] = {**file, "text": file["text"].replace(edit["old"], edit["new"])}
    return files
