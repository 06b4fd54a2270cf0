import pytest


@pytest.fixture
def native(lay):
    return lay("windows-service")


@pytest.fixture
def nssm(lay):
    return lay("windows-nssm")


@pytest.fixture
def loose(lay):
    """`loose("install.ps1", text)` is that FILE alone."""

    def loose(name, text):
        layer = {"rootless": True, "kubelet": "1.31.4", "args": [f"{{root}}/{name}"]}
        return lay(None, {**layer, "files": {f"/{name}": {"text": text, "newline": "\r\n"}}})

    return loose
