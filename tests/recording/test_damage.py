"""A run is whole, or says that it is not; and what a machine refuses is one message, whose advice works."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tiny import tiny

import exo
from exo.__main__ import main
from exo.evaluation import run as evaluation
from exo.export import opensim as exporting


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "mine.toml").write_text('name = "Subject 3 L/R + AFO"\n[f0]\nknee_extensors_l = 0.5\nsoleus_l = 0.5\n')
    with pytest.MonkeyPatch.context() as patch, pytest.warns(UserWarning, match="An episode of 0.5 s says little"):
        patch.setattr(evaluation, "write_report", lambda run, gaits: None)
        return exo.train_run(tiny({"model": str(folder / "mine.toml"), "out": str(folder / "run")})).folder


@pytest.fixture
def run(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "write_report", lambda run, gaits: None)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(finished, tmp_path / "my run")


@pytest.fixture
def refused(capsys):
    def message(*words):
        with pytest.raises(SystemExit, match="2"):
            main(list(map(str, words)))
        return capsys.readouterr().err.splitlines()[-1]

    return message


def follow(advice):
    words = shlex.split(re.search(r"(python -m exo\.train|cp) .*", advice)[0])
    subprocess.run(words, check=True) if words[0] == "cp" else main(["train", *words[3:]])


def cut(path):
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[: len(lines) // 2]))


def zeroed(path):
    with path.open("r+b") as file:
        file.seek(5000)
        file.write(bytes(64))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("recordings/unassisted.parquet", Path.unlink),
        ("recordings/assisted.parquet", zeroed),
        ("recordings", shutil.rmtree),
        ("training.csv", cut),
        ("summary.json", cut),
    ],
)
def test_no_report_is_made_of_damaged_results_and_the_advice_makes_them_again(run, finished, refused, name, spoil):
    spoil(run / name)
    message = refused("report", run)
    assert name in message and not (run / "figures").exists()
    follow(message)
    exo.load_run(run).check_whole()
    assert exo.load_run(run).summary == exo.load_run(finished).summary


@pytest.mark.slow
def test_zeroed_bytes_are_not_read_as_angles(run):
    exo.load_run(run).recording("assisted")
    zeroed(run / "recordings/assisted.parquet")
    with pytest.raises(exo.ExoError, match="is damaged"):
        exo.load_run(run).recording("assisted")


@pytest.mark.parametrize("name", ["config.toml", "model/model.toml"])
def test_a_cut_setting_is_refused_and_can_be_put_back(run, finished, refused, name):
    cut(run / name)
    message = refused("evaluate", run)
    assert "cut short" in message
    follow(message)
    assert (run / name).read_bytes() == (finished / name).read_bytes()


def test_an_edit_is_named_and_then_used(run):
    (run / "config.toml").write_text((run / "config.toml").read_text().replace("[exo]\n", "[exo]\nmax_torque = 9.0\n"))
    with pytest.warns(UserWarning, match=r"config\.toml was changed .*exo\.max_torque .*to 9\.0"):
        assert exo.evaluate_run(run).metadata("assisted")["max_torque"] == 9


@pytest.mark.slow
@pytest.mark.parametrize("listed", [True, False])
def test_a_stop_while_it_evaluates_mixes_nothing(run, refused, monkeypatch, listed):
    def once(trained, condition, *arguments, record=evaluation.record, **options):
        if condition != "assisted":
            raise KeyboardInterrupt
        record(trained, condition, *arguments, **options)

    if not listed:  # as the release left it
        (run / "manifest.json").unlink()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(evaluation, "record", once)
        exo.resume_run(run, samples=512, threads=1)
    message = refused("report", run)
    assert "is not finished" in message
    follow(f"{message} --threads 2")
    assert len(exo.load_run(run).training) == 4 * 4 and exo.load_run(run).settings["threads"] == 2


def test_a_later_version_s_summary_is_left_alone(run, refused):
    (run / "summary.json").write_text('{"format": 99}')
    assert "Upgrade exo" in refused("train", "--resume", run)
    assert (run / "summary.json").read_text() == '{"format": 99}'


def test_a_run_with_no_manifest_is_still_told_what_it_lacks(run, refused):
    (run / "manifest.json").unlink()
    cut(run / "model/skeleton.xml")
    assert "skeleton.xml is damaged" in refused("evaluate", run)
    (run / "recordings/assisted.parquet").unlink()
    assert "assisted.parquet is missing" in refused("report", run)
    summary = json.loads((run / "summary.json").read_text())
    (run / "summary.json").write_text(json.dumps(summary | {"evaluation": {}}))
    assert "has no evaluation.episodes" in refused("report", run)


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (PermissionError(13, "Permission denied", "runs"), "Cannot use runs: Permission denied."),
        (MemoryError(), "too little memory"),
    ],
)
def test_what_the_machine_refuses_is_one_message(run, refused, monkeypatch, error, words):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(evaluation, "record", fail)
    assert words in refused("evaluate", run, "--threads", 2)


def test_an_evaluation_that_cannot_fit_is_refused_at_once(run, refused, monkeypatch):
    usage = shutil.disk_usage(run)._replace(free=sum(x.stat().st_size for x in (run / "recordings").iterdir()))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "GB free" in refused("evaluate", run, "--episodes", 20, "--out", "big") and not Path("big").exists()
    exo.evaluate_run(run)


@pytest.mark.slow
def test_an_export_that_fills_the_disk_leaves_nothing_and_any_name_exports(run, refused, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(exporting, "_write_storage", full)
        assert "No space left" in refused("export", run, "--opensim", "out")
    main(["export", str(run), "--opensim", "out"])
    assert '<Model name="Subject_3_L_R_AFO">' in Path("out/model.osim").read_text()


@pytest.mark.slow
def test_the_kernels_compile_with_nowhere_to_keep_them(tmp_path):
    package = shutil.copytree(Path(exo.__file__).parent, tmp_path / "exo", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in (package, package / "body"):  # a file in a folder's place stops even root
        (folder / "__pycache__").touch()
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), os.devnull) | {"NUMBA_CACHE_DIR": "", "PYTHONPATH": ""}
    script = "from exo.body.quaternions import up_of; from exo.compiled import compiled"
    script += "; print(compiled(up_of)(1.0, 0.0, 0.0, 0.0))"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | homeless, capture_output=True, text=True
    )
    assert done.stdout.replace("-", "") == "(0.0, 0.0, 1.0)\n" and "Set NUMBA_CACHE_DIR" in done.stderr
