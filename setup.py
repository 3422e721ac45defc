"""Finds the packages, and stamps a build with its commit, which every run records. All else is in setup.cfg."""

import shutil
import subprocess
from pathlib import Path

from setuptools import find_packages, setup

if Path(".git").exists() and shutil.which("git"):
    describe = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    Path("exo/commit.txt").write_text(subprocess.run(describe, capture_output=True, text=True).stdout)
setup(
    packages=[*find_packages(include=["exo", "exo.*"]), "exo.data", "exo.models"],
    package_dir={"exo": "exo", "exo.data": "data", "exo.models": "models"},
)
