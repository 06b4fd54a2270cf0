"""Compiles the sources of nodelint.pyz for the Python that runs this: `zipapp_bytecode.py FOLDER COMMON_SOURCE...`."""

import importlib.util
import marshal
import sys
import zipfile
import zlib
from pathlib import Path


def main() -> None:
    folder, common_names = Path(sys.argv[1]), set(sys.argv[2:])
    common, rare = {}, {}
    with zipfile.ZipFile(folder / "sources.zip") as sources:
        for name in sources.namelist():
            code = compile(sources.read(name), f"nodelint.pyz/{name}", "exec", dont_inherit=True)
            if name in common_names:
                common[name] = code
            else:
                rare[name] = zlib.compress(marshal.dumps(code), 9)
    version = importlib.util.MAGIC_NUMBER.hex()
    (folder / f"{version}.common.bytecode").write_bytes(marshal.dumps((common, list(rare))))
    (folder / f"{version}.rare.bytecode").write_bytes(marshal.dumps(rare))


if __name__ == "__main__":
    main()
