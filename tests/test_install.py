"""No install line can fetch a stranger's package in this project's place."""

import re
import shlex
from importlib.metadata import entry_points, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from exo import errors

ROOT = Path(__file__).parents[1]


def hint(extra):
    with pytest.raises(errors.ExoError) as raised:
        errors.import_extra("no_such_module", extra)
    return shlex.split(str(raised.value).partition("Install it: ")[2])


def test_the_distribution_is_benjasim_and_the_command_exo():
    assert {point.dist.name for point in entry_points(group="console_scripts", name="exo")} == {"benjasim"}


def test_no_text_installs_this_project_by_name():
    folders = ("exo", "docs", "notebooks", ".ci")
    files = [ROOT / "README.md", ROOT / "Makefile", *(path for name in folders for path in (ROOT / name).rglob("*"))]
    texts = {
        path: path.read_text("utf-8")
        for path in files
        if path.is_file() and path.suffix in ("", ".py", ".md", ".ipynb")
    }
    by_name = r"""\binstall (-\S+ )*['"]?(exo|benjasim)(?![\w./-])|(?<![\w./-])(exo|benjasim)\[[a-z{]"""
    assert re.search(by_name, "pip install 'exo[tune]'") and re.search(by_name, "pip install -U benjasim")
    assert [path.name for path, text in texts.items() if re.search(by_name, text)] == []


def test_a_hint_names_the_checkout():
    assert hint("tune") == ["pip", "install", "-e", f"{ROOT}[tune]"]


def test_from_a_wheel_it_names_the_extras_own_packages(tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "__file__", str(tmp_path / "exo" / "errors.py"))
    names = {Requirement(word).name for word in hint("tune")[2:]}
    assert "ray" in names and not names & {"exo", "benjasim", "numpy", "opensim"}


def test_the_bounds_keep_out_versions_that_the_code_cannot_use():
    needs = {need.name: need.specifier for need in map(Requirement, requires("benjasim"))}
    assert "1.13.1" not in needs["scipy"] and "1.14" in needs["scipy"] and "3.0" not in needs["ray"]
