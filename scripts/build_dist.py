"""Builds the wheel, nodelint.pyz, the man page and the completion scripts: `python -m scripts.build_dist [FOLDER]`."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
SOURCES = ("nodelint", "rules", "systemd", "pyproject.toml", "setup.py", "README.md", "LICENSE")
PYTHONS = ("3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15")
LIBRARIES = PROJECT / "scripts/zipapp-requirements.txt"
MAIN = PROJECT / "scripts/zipapp_main.py"
COMPILER = PROJECT / "scripts/zipapp_bytecode.py"
EXAMPLE_NODE = PROJECT / "examples/founding-incident"
GENERATED = {"nodelint.1": "man", "nodelint.bash": "bash", "_nodelint": "zsh", "nodelint.fish": "fish"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=PROJECT / "dist")
    about = f"a Python to compile bytecode for; repeatable (default: find or install {', '.join(PYTHONS)})"
    parser.add_argument("--python", "--python39", action="append", help=about)
    arguments = parser.parse_args()
    build(arguments.folder, arguments.python or filter(None, map(find_python, PYTHONS)))
    print(*sorted(arguments.folder.iterdir()), sep="\n")


def build(folder: Path, pythons: Iterable[str | Path]) -> Path:
    """Returns the zipapp."""
    folder.mkdir(parents=True, exist_ok=True)
    zipapp = folder / "nodelint.pyz"
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch))
        contents = unpack_with_libraries(wheel, Path(scratch, "contents"))
        common = sources_of_a_check(contents)
        pack_sources(contents)
        for python in pythons:
            command = [python, "-X", "no_debug_ranges", COMPILER, contents, *common]
            subprocess.run(command, check=True, env={**os.environ, "PYTHONHASHSEED": "0"})
        shutil.copy(MAIN, contents / "__main__.py")
        write_zip(zipapp, contents, contents.rglob("*"), b"#!/usr/bin/env python3\n")
        zipapp.chmod(0o755)
        shutil.copy(wheel, folder)
    for name, kind in GENERATED.items():
        (folder / name).write_bytes(subprocess.check_output([sys.executable, zipapp, "generate", kind]))
    return zipapp


def find_python(version: str) -> str | Path | None:
    found = shutil.which(f"python{version}")
    # pyenv leaves a stub of that name, which fails.
    if found and subprocess.run([found, "-c", ""], capture_output=True).returncode == 0:
        return found
    if not shutil.which("micromamba"):
        print(f"No Python {version} found: nodelint.pyz will start slowly on that version.", file=sys.stderr)
        return None
    from tests.real import programs

    return programs.conda(f"python={version}") / "bin/python"


def build_wheel(scratch: Path) -> Path:
    """Builds from a copy: setuptools would also pack whatever an earlier build left in build/."""
    source = scratch / "source"
    source.mkdir()
    for name in SOURCES:
        if (PROJECT / name).is_dir():
            shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(PROJECT / name, source)
    pip("wheel", "--no-deps", "--wheel-dir", scratch, source)
    (wheel,) = scratch.glob("*.whl")
    return wheel


def unpack_with_libraries(wheel: Path, contents: Path) -> Path:
    pure = ("--platform", "any", "--python-version", PYTHONS[0], "--only-binary", ":all:")
    pip("install", "--no-compile", "--no-deps", *pure, "--target", contents, "-r", LIBRARIES, wheel)
    for unused in ("bin", "jsonschema/tests", "jsonschema/benchmarks"):
        shutil.rmtree(contents / unused)
    # The .dist-info folders stay for their licences, less the files that name this machine's paths.
    for path in [*contents.glob("*.dist-info/direct_url.json"), *contents.glob("*.dist-info/RECORD")]:
        path.unlink()
    return contents


def sources_of_a_check(contents: Path) -> list[str]:
    """The files that a check of a node imports, without those for user data."""
    check = ["check", "--fail-on=never", "--distribution=kubeadm", "--root", EXAMPLE_NODE]
    command = [sys.executable, "-B", "-S", "-v", "-m", "nodelint", *check]
    trace = subprocess.run(command, cwd=contents, check=True, capture_output=True, text=True).stderr
    imported = {line.removeprefix("# code object from ") for line in trace.splitlines()}
    return [path.relative_to(contents).as_posix() for path in contents.rglob("*.py") if str(path.resolve()) in imported]


def pack_sources(contents: Path) -> None:
    """zipapp_main.py says why."""
    sources = list(contents.rglob("*.py"))
    write_zip(contents / "sources.zip", contents, sources)
    for path in sources:
        path.unlink()
    for folder in sorted(filter(Path.is_dir, contents.rglob("*")), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


def write_zip(target: Path, folder: Path, paths: Iterable[Path], first_line: bytes = b"") -> None:
    """In a fixed order and with no dates, so that one commit always gives one checksum."""
    with target.open("wb") as stream:
        stream.write(first_line)
        with zipfile.ZipFile(stream, "w") as archive:
            for path in sorted(paths):
                name = path.relative_to(folder).as_posix()
                # Without an entry for its folder, a namespace package such as ruamel cannot be imported.
                entry = zipfile.ZipInfo(f"{name}/" if path.is_dir() else name)
                entry.external_attr = (0o40755 if path.is_dir() else 0o100644) << 16
                method = zipfile.ZIP_STORED if path.suffix in (".bytecode", ".zip") else zipfile.ZIP_DEFLATED
                archive.writestr(entry, b"" if path.is_dir() else path.read_bytes(), method)


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


if __name__ == "__main__":
    main()
