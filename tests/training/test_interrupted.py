"""Wherever a command is killed while it lays out a folder, the same command or --resume goes on.

A copy of the folder is taken in each write. That is what a kill, which cleans nothing up, would leave.
"""

import shutil
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

import pytest
from tiny import flags, tiny

import exo
from exo import study, train, tune
from exo.body.body import Body
from exo.config import TuneConfig
from exo.evaluation import run as evaluation
from exo.evaluation.trained import open_trained
from exo.recording.lock import claimed, new_folder
from exo.studies import jobs
from exo.studies.tuning import running, search
from exo.studies.tuning.space import DEFAULT_SPACE
from exo.studies.tuning.trial import train_round
from exo.training import run as training
from exo.training.inputs import Inputs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
OUT, ANATOMIES = Path("out"), {}


class LaidOut(Exception):
    """Ends a command where its training would begin."""


def stop(*_, **__):
    raise LaidOut


def anatomy_once(body, written_out=Body._anatomy_json):
    """Writing a body out takes most of the time, and these tests do it hundreds of times."""
    if body.skeleton not in ANATOMIES:
        ANATOMIES[body.skeleton] = written_out(body)
    return ANATOMIES[body.skeleton]


@pytest.fixture(autouse=True)
def no_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.fsync", lambda _: None)  # no power is cut here, and it is slow
    monkeypatch.setattr(Inputs, "resolve", cache(Inputs.resolve))
    monkeypatch.setattr(Body, "_anatomy_json", anatomy_once)
    monkeypatch.setattr(training, "warn_of_misfit", lambda *_: None)
    for module in (training, jobs):
        monkeypatch.setattr(module, "train_stages", stop)
    for module in (training, search):
        monkeypatch.setattr(module, "check_trainable", lambda *_: None)
    monkeypatch.setattr(running, "_search", stop)
    monkeypatch.setattr(running, "ray_cluster", lambda *_: nullcontext())
    monkeypatch.setattr(running, "check_shared", lambda _: None)
    monkeypatch.setattr(running, "import_extra", lambda *_: None)


@contextmanager
def copies_at_each_write(folder=OUT):
    copies, rename = [], Path.replace

    def copying(scratch, path):
        copies.append(Path(shutil.copytree(folder, f"killed_{len(copies)}")))
        rename(scratch, path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", copying)
        yield copies


def contents(folder=OUT):
    """A manifest is left out, since resuming also notes in it that there are no results."""
    files = (path for path in folder.rglob("[!.]*") if path.is_file() and path.name != "manifest.json")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def put_back(copy):
    shutil.rmtree(OUT)
    copy.rename(OUT)


def until_training(command, *words):
    with pytest.raises(LaidOut):
        command.main([*map(str, words)])


def test_a_run_and_its_later_seeds(capsys):
    words = [*flags({"seeds": 2}), "--out", str(OUT)]
    with copies_at_each_write() as copies:
        until_training(train, *words)
    whole, restarted = contents(), 0
    for copy in copies:
        put_back(copy)
        if (OUT / "config.toml").exists():
            with pytest.raises(LaidOut):
                exo.resume_run(OUT)
        else:
            with pytest.raises(exo.ExoError, match="give the same command"):
                exo.resume_run(OUT)
            until_training(train, *words)
            restarted += 1
        assert contents() == whole
    assert 5 < restarted < len(copies) - 10
    with pytest.raises(SystemExit, match="2"):
        train.main(words)
    assert "--resume out" in capsys.readouterr().err and contents() == whole


def test_a_search(capsys):
    words = [*flags({"samples": 1024}), "--out", str(OUT)]
    with copies_at_each_write() as copies:
        until_training(tune, *words)
    whole = contents()
    for copy in copies:
        put_back(copy)
        until_training(tune, *(["--resume", OUT] if (OUT / "search.json").exists() else words))
        assert contents() == whole
    with pytest.raises(SystemExit, match="2"):
        tune.main(words)
    assert len(copies) > 5 and "exo.tune --resume out" in capsys.readouterr().err


def test_the_best_run_of_a_search(monkeypatch):
    settings = TuneConfig(rounds=1, score_episodes=1, score_seconds=0.1)
    found = search.Search.new(OUT, tiny({"samples": 128}), settings, DEFAULT_SPACE)
    found.save()
    winner = train_round(found, 0, found.first_points()[0])
    monkeypatch.setattr(running, "_search", lambda own, _: running._save_best(own, winner))
    with copies_at_each_write() as copies:
        until_training(tune, "--resume", OUT)
    whole = contents()
    for copy in copies:
        put_back(copy)
        until_training(tune, "--resume", OUT)
        assert whole.items() <= contents().items()  # a checkpoint may be there twice
    assert len(copies) > 5


def test_a_study_and_its_walker():
    Path("s.toml").write_text(
        'seeds = 1\nconditions = ["unassisted"]\nsettings.model = "crippled_knee"\ncases.only = {}'
    )
    words = ["s.toml", "--out", OUT, "--threads", 1]
    with copies_at_each_write() as copies:
        until_training(study, *words)
    whole = {path: content for path, content in contents().items() if path.parent.name != "originals"}
    for copy in copies:
        put_back(copy)
        until_training(study, *words)
        assert whole.items() <= contents().items()
    assert len(copies) > 5


def test_an_evaluation():
    short = {"reward": "default", "threads": 1, "evaluation.episodes": 1, "evaluation.seconds": 0.1}
    trained = open_trained(None, "benjasim", short)
    with copies_at_each_write() as copies:
        summary = evaluation.evaluate(trained, OUT, report=False).summary
    for copy in copies:
        put_back(copy)
        assert evaluation.evaluate(trained, OUT, report=False).summary == summary
    with pytest.raises(exo.ExoError, match="not an empty folder"):
        evaluation.evaluate(trained, OUT, report=False)


@pytest.mark.parametrize("name", ["model/notes.txt", "summary.json", "checkpoints/plan.json"])
def test_a_file_that_the_user_has_added_or_edited_since_is_never_lost(name, capsys):
    words = [*flags(), "--out", str(OUT)]
    with copies_at_each_write() as copies:
        until_training(train, *words)
    put_back(next(copy for copy in copies if (copy / "checkpoints/plan.json").exists()))
    (OUT / name).write_text("mine")
    before = contents()
    with pytest.raises(SystemExit, match="2"):
        train.main(words)
    assert name in capsys.readouterr().err and contents() == before
    (OUT / name).unlink()
    until_training(train, *words)


def test_with_no_out_it_starts_again_in_the_same_folder_unless_another_process_is_there():
    folder = Path("runs/crippled_knee")
    with copies_at_each_write(folder) as copies:
        until_training(train, *flags())
    assert new_folder("", "crippled_knee") == Path("runs/crippled_knee-2")
    shutil.rmtree(folder)
    copies[3].rename(folder)
    assert new_folder("", "crippled_knee") == folder
    with claimed(folder):
        assert new_folder("", "crippled_knee") == Path("runs/crippled_knee-2")
