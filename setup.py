"""Lists the packages: pyproject.toml cannot both find them and name the two mapped data folders."""

from setuptools import find_packages, setup

setup(packages=[*find_packages(include=["nodelint*"]), "nodelint.rules", "nodelint.systemd"])
