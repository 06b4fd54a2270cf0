import pytest

from tests.support.nodes import LaidNode


@pytest.fixture
def launch(tmp_path, lay):
    """User data as a FILE, /user-data: alone, or beside the root of a case."""

    def launch(content, on=None, versions=("1.7.27", "1.31.13")):
        layer = {"args": ["{root}/user-data"]}
        if on:
            node = lay(on, layer)
        else:
            given = dict(zip(("containerd", "kubelet"), versions))
            node = LaidNode(tmp_path / "alone", [{**layer, **given, "rootless": True}])
        node.write("/user-data", content)
        return node

    return launch
