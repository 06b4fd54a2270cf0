"""Builds the wheel, nodelint.pyz, the man page and the completion scripts: `python -m scripts.build_dist [FOLDER]`."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
SOURCES = ("nodelint", "rules", "systemd", "pyproject.toml", "setup.py", "README.md", "LICENSE")
OLDEST_PYTHON = "3.9"
LIBRARIES = PROJECT / "scripts/zipapp-requirements.txt"
MAIN = PROJECT / "scripts/zipapp_main.py"
GENERATED = {"nodelint.1": "man", "nodelint.bash": "bash", "_nodelint": "zsh", "nodelint.fish": "fish"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=PROJECT / "dist")
    parser.add_argument("--python39", help="the Python 3.9 that compiles the bytecode (default: find or install one)")
    arguments = parser.parse_args()
    build(arguments.folder, arguments.python39 or find_oldest_python())
    print(*sorted(arguments.folder.iterdir()), sep="\n")


def build(folder: Path, oldest_python: str | Path | None) -> Path:
    """Returns the zipapp."""
    folder.mkdir(parents=True, exist_ok=True)
    zipapp = folder / "nodelint.pyz"
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch))
        contents = unpack_with_libraries(wheel, Path(scratch, "contents"))
        if oldest_python:
            compile_beside_sources(contents, oldest_python)
        else:
            print("No Python 3.9 found: nodelint.pyz holds no bytecode, and will start slowly.", file=sys.stderr)
        write_zipapp(contents, zipapp)
        shutil.copy(wheel, folder)
    for name, kind in GENERATED.items():
        (folder / name).write_bytes(subprocess.check_output([sys.executable, zipapp, "generate", kind]))
    return zipapp


def find_oldest_python() -> str | Path | None:
    found = shutil.which(f"python{OLDEST_PYTHON}")
    # pyenv leaves a stub of that name, which fails.
    if found and subprocess.run([found, "-c", ""], capture_output=True).returncode == 0:
        return found
    if not shutil.which("micromamba"):
        return None
    from tests.real import programs

    return programs.conda(f"python={OLDEST_PYTHON}") / "bin/python"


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
    pure = ("--platform", "any", "--python-version", OLDEST_PYTHON, "--only-binary", ":all:")
    pip("install", "--no-compile", "--no-warn-conflicts", *pure, "--target", contents, "-r", LIBRARIES, wheel)
    shutil.rmtree(contents / "bin")
    # The .dist-info folders stay for their licences, less the files that name this machine's paths.
    for path in [*contents.glob("*.dist-info/direct_url.json"), *contents.glob("*.dist-info/RECORD")]:
        path.unlink()
    shutil.copy(MAIN, contents / "__main__.py")
    return contents


def compile_beside_sources(contents: Path, python: str | Path) -> None:
    """zipimport looks for NAME.pyc beside NAME.py, and falls back to the source on another version of Python."""
    options = ("-q", "-b", "--invalidation-mode", "unchecked-hash", "-d", "nodelint.pyz")
    environment = {**os.environ, "PYTHONHASHSEED": "0"}
    subprocess.run([python, "-m", "compileall", *options, contents], check=True, env=environment)


def write_zipapp(contents: Path, zipapp: Path) -> None:
    """In a fixed order and with no dates, so that one commit always gives one checksum."""
    with zipapp.open("wb") as stream:
        stream.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(stream, "w") as archive:
            for path in sorted(contents.rglob("*")):
                name = path.relative_to(contents).as_posix()
                # Without an entry for its folder, a namespace package such as ruamel cannot be imported.
                entry = zipfile.ZipInfo(f"{name}/" if path.is_dir() else name)
                entry.external_attr = (0o40755 if path.is_dir() else 0o100644) << 16
                archive.writestr(entry, b"" if path.is_dir() else path.read_bytes(), zipfile.ZIP_DEFLATED)
    zipapp.chmod(0o755)


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


if __name__ == "__main__":
    main()
