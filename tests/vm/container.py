"""Builds the DaemonSet's image from its Containerfile, with no registry."""

from pathlib import Path

from tests.real import dist, programs
from tests.vm.image import SUITE

CONTAINERFILE = Path(__file__).parents[2] / "deploy/kubernetes/Containerfile"
NAME = "localhost/nodelint:guest"


def build(folder):
    """Returns the image as an archive. Debian's Python stands in for the base image."""
    programs.apt_install("buildah", "mmdebstrap")
    base = programs.cached(f"python-base-{SUITE}", _bootstrap_base)
    storage = ["--storage-driver=vfs", f"--root={folder}/storage", f"--runroot={folder}/run"]
    bud = ["buildah", *storage, "bud", "--pull-never", "--isolation=chroot"]
    (folder / "Containerfile").write_text("FROM scratch\nADD root.tar /\n")
    programs.run(*bud, "-f", folder / "Containerfile", "-t", "localhost/base", base)
    programs.run(*bud, "-f", CONTAINERFILE, "--build-arg=BASE=localhost/base", "-t", NAME, dist.zipapp().parent)
    programs.run("buildah", *storage, "push", NAME, f"docker-archive:{folder}/image.tar:{NAME}")
    return folder / "image.tar"


def _bootstrap_base(folder):
    folder.mkdir()
    lean = '--extract-hook=cd "$1/usr/share" && rm -rf doc man locale'
    options = ["--variant=extract", "--include=base-files,dash,coreutils,python3", lean]
    programs.run("mmdebstrap", *options, SUITE, folder / "root.tar", programs.debian_mirror())
