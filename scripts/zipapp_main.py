"""The __main__.py of nodelint.pyz. It must parse on any Python.

Python reads a zip's whole directory at each start, and finds bytecode in it for one version only. So the modules are
no entries of their own: they lie in sources.zip, and in two files of bytecode for each version. The modules that
every check needs are not compressed, since unpacking them would take a tenth of its time.
"""

import functools
import gc
import io
import marshal
import os
import sys
import types
import zlib

if sys.version_info < (3, 9):  # noqa: UP036
    sys.stderr.write("nodelint: needs Python 3.9 or later, and this is " + sys.version.split()[0] + "\n")
    sys.exit(2)

from importlib.machinery import ModuleSpec
from importlib.util import MAGIC_NUMBER

ARCHIVE = __spec__.loader


class Importer:
    archive, get_data = ARCHIVE.archive, ARCHIVE.get_data

    def __init__(self, files, code_of):
        self.files = set(files)
        self.code_of = code_of

    def find_spec(self, name, path=None, target=None):
        stem = name.replace(".", "/")
        for file in (stem + "/__init__.py", stem + ".py"):
            if file in self.files:
                origin = self.archive + os.sep + file.replace("/", os.sep)
                spec = ModuleSpec(name, self, origin=origin, loader_state=file)
                spec.has_location = True
                if file != stem + ".py":
                    spec.submodule_search_locations = [os.path.dirname(origin)]
                return spec
        return None

    def get_resource_reader(self, name):
        """For jsonschema's own schemas. Python 3.9 goes by `archive` instead."""
        import zipfile

        return types.SimpleNamespace(files=lambda: zipfile.Path(self.archive, name.replace(".", "/") + "/"))

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self.code_of(module.__spec__.loader_state), module.__dict__)


@functools.cache
def bytecode(part):
    return marshal.loads(ARCHIVE.get_data(MAGIC_NUMBER.hex() + "." + part + ".bytecode"))


def importer():
    try:
        common, rare = bytecode("common")
    except OSError:  # this Python is newer than the release
        import zipfile

        sources = zipfile.ZipFile(io.BytesIO(ARCHIVE.get_data("sources.zip")))
        return Importer(sources.namelist(), lambda file: compile(sources.read(file), file, "exec"))

    def code_of(file):
        return common.get(file) or marshal.loads(zlib.decompress(bytecode("rare")[file]))

    return Importer(list(common) + rare, code_of)


gc.set_threshold(400000)  # as `launch` does, but before the bytecode is unpacked
sys.meta_path.insert(0, importer())

from nodelint.__main__ import launch  # noqa: E402

launch()
