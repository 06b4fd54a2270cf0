"""The __main__.py of nodelint.pyz. It must parse on any Python."""

import os
import sys
import zipimport


class Importer(zipimport.zipimporter):
    """zipimport learns a module's file name by loading its code, and so does all its work twice."""

    def get_filename(self, fullname):
        path = os.path.join(self.archive, self.prefix + fullname.rpartition(".")[2])
        return os.path.join(path, "__init__.py") if self.is_package(fullname) else path + ".py"


if sys.version_info < (3, 9):  # noqa: UP036
    sys.stderr.write("nodelint: needs Python 3.9 or later, and this is " + sys.version.split()[0] + "\n")
    sys.exit(2)

sys.path_hooks[sys.path_hooks.index(zipimport.zipimporter)] = Importer
sys.path_importer_cache.pop(sys.path[0], None)

from nodelint.__main__ import launch  # noqa: E402

launch()
