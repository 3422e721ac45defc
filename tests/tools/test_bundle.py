"""What `make bundle` publishes, and that it goes on from where it stopped."""

import json

import pytest
import tomli_w
from tiny import TINY

from exo.files import read_toml
from tools import bundle


@pytest.fixture
def publish(tmp_path, monkeypatch):
    small = {name: value for name, value in TINY.items() if name != "threads"} | {"model": "benjasim", "samples": 128}
    study = tmp_path / "mine.toml"
    study.write_text(tomli_w.dumps({"seeds": 1, "conditions": ["healthy"], "settings": small, "cases": {"one": {}}}))
    entries = {"first": small | {"publish": False}, "second": small | {"start": "first"}, "mine": {"study": True}}
    (tmp_path / "published.toml").write_text(tomli_w.dumps(entries | {"kick": {"reference": "{data}/kick.bvh"}}))
    monkeypatch.setattr(bundle, "PUBLISHED", tmp_path / "published.toml")
    monkeypatch.setattr(bundle, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(bundle, "load_study", lambda _, load=bundle.load_study: load(str(study)))
    return lambda *names: bundle.main([*names, "--work", str(tmp_path / "work"), "--threads", "1"])


@pytest.mark.slow
def test_runs_and_studies_are_published_and_none_is_trained_twice(publish, tmp_path):
    def weights():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.safetensors")}

    publish("first")
    first = weights()
    with pytest.warns(UserWarning, match="Without --data, these stay as they are: kick"):
        publish()
    assert sorted(path.name for path in (tmp_path / "results").iterdir()) == ["mine.csv", "second.json"]
    assert json.loads((tmp_path / "results/second.json").read_text())["settings"]["start"] == "first"
    whole = weights()
    publish()
    assert first.items() < whole.items() and weights() == whole


def test_a_result_that_needs_public_files_says_so_before_any_work(publish, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        publish("first", "kick")
    assert "kick needs the public files" in capsys.readouterr().err and not (tmp_path / "work").exists()


def test_the_help_shows_its_own_command(capsys):
    with pytest.raises(SystemExit, match="0"):
        bundle.main(["--help"])
    assert "usage: python -m tools.bundle " in capsys.readouterr().out


def test_every_entry_of_a_run_holds_valid_settings():
    entries = {name: entry for name, entry in read_toml(bundle.PUBLISHED).items() if not entry.get("study")}
    configs = {name: bundle._config_of(name, entry, bundle.Arguments()) for name, entry in entries.items()}
    assert configs["crippled_knee_rigid"].recipe == "imitate"
