"""A controller that is code runs only when the user names it."""

import os

import pytest

import exo
from exo import evaluate, optimise, play, train
from exo.evaluation.trained import open_trained
from exo.export import __main__ as export
from exo.training.learners import Order, in_processes
from exo.training.plan import starting_walker
from exo.user_code import NAMED


@pytest.fixture
def strangers_run(make_run, spring, tmp_path, monkeypatch):
    run = make_run(tmp_path / "run", f"{spring}:Spring", ["stiffness=0.7"])
    (tmp_path / "tuned.toml").write_text(f"controller = '{spring}:Spring'\n[parameters]\nstiffness = 0.4\n")
    NAMED.clear()
    monkeypatch.chdir(tmp_path)
    spring.write_text(spring.read_text() + "\n# changed, so it would have to run again\n")
    spring.with_suffix(".ran").unlink()
    return run


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (evaluate, "run --out new"),
        (evaluate, "run --out new --controller-parameters stiffness=1"),
        (evaluate, "--model benjasim --out new --controller tuned.toml"),
        (play, "run --video new.mp4"),
        (train, "--resume run"),
        (train, "--config run/config.toml --out new"),
        (train, "--config run/config.toml --out new --controller-parameters tuned.toml"),
        (train, "--controller tuned.toml --out new"),
        (optimise, "run --out new.toml"),
        (export, "run --onnx new.onnx"),
    ],
)
def test_no_command_runs_what_only_a_file_names(strangers_run, tmp_path, capsys, command, words):
    with pytest.raises(SystemExit, match="2"):
        command.main(words.split())
    assert "spring.py:Spring" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.ran")) + list(tmp_path.glob("new*"))


def test_another_controller_can_stand_in_without_it(strangers_run, tmp_path):
    open_trained(strangers_run, changes={"controller": "spline"}).make_env("assisted", 1, (0,))
    assert not list(tmp_path.glob("*.ran"))


def test_named_again_from_a_new_place_it_keeps_the_run_s_parameters(strangers_run, spring):
    spring.rename("mine.py")
    for parameters, stiffness in [((), 0.7), (["tuned.toml"], 0.4)]:
        trained = open_trained(
            strangers_run, changes={"controller": "mine.py:Spring", "controller_parameters": parameters}
        )
        assert trained.make_env("assisted", 1, (0,)).policies["exo"].values["stiffness"] == [stiffness]
    with pytest.raises(exo.ExoError, match="must go on with its own"):
        exo.resume_run(strangers_run, controller="spline")


def one_update(setup):
    with in_processes(Order(setup, "assisted", starting_walker(setup), 1, 1), 1) as learner:
        return learner.ask("update")[0]


@pytest.mark.slow
def test_a_stage_s_own_process_runs_it_once_it_is_named(strangers_run, spring):
    setup = open_trained(strangers_run, changes={"controller": f"{spring}:Spring"}).setup
    spring.with_suffix(".ran").unlink()
    row = one_update(setup)
    assert spring.with_suffix(".ran").exists()
    assert "walker.kl" in row
    assert "exo.kl" not in row


@pytest.mark.slow
def test_a_stage_s_own_process_hands_its_warnings_to_the_run(strangers_run, spring):
    spring.write_text(spring.read_text() + "import os, warnings\nwarnings.warn(f'Loaded by {os.getppid()}.')\n")
    with pytest.warns(UserWarning, match=f"Loaded by {os.getppid()}"):
        setup = open_trained(strangers_run, changes={"controller": f"{spring}:Spring"}).setup
    with pytest.warns(UserWarning, match=f"Loaded by {os.getpid()}"):
        one_update(setup)
