"""The command that is printed for going on with a run or a search works as it stands."""

import shlex
from pathlib import Path

import pytest
from tiny import flags

import exo
from exo import train
from exo.recording.lock import new_folder
from exo.recording.manifest import command_to_resume
from exo.user_code import NAMED

OWN_CODE = """
import exo

class Idle(exo.Controller):
    def torques(self, sensors, parameters, memory):
        return {}

steady = exo.RewardTerm("steady", lambda state: state.effort)
"""


class Stopped(Exception):
    """Ends a command where its training would begin."""


def stop(*_):
    raise Stopped


def test_it_names_the_run_s_own_controller_and_terms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("exo.training.run.train_stages", stop)
    monkeypatch.setattr("exo.training.run.check_trainable", lambda *_: None)
    Path("my code.py").write_text(OWN_CODE)
    words = [*flags(), "--out", "run", "--controller", "my code.py:Idle", "--terms", "my code.py:steady"]
    with pytest.raises(Stopped):
        train.main(words)
    with pytest.raises(exo.ExoError, match="already holds a run") as refusal:
        new_folder("run", "")
    advice = shlex.split(str(refusal.value).partition("go on with it: ")[2])

    NAMED.clear()  # as in a new process
    with pytest.raises(Stopped):
        train.main(advice[3:])


def test_it_names_those_of_a_search(tmp_path):
    (tmp_path / "search.json").touch()
    (tmp_path / "start").mkdir()
    (tmp_path / "start/config.toml").write_text('controller = "spline"\nterms = ["/code/mine.py:steady"]')
    command = command_to_resume(tmp_path, command="exo.tune")
    assert command == f"python -m exo.tune --resume {tmp_path} --terms /code/mine.py:steady"


@pytest.mark.parametrize("settings", ['controller = "learned"', "controller = ", "controller = 3", "terms = [3]"])
def test_it_names_nothing_where_there_is_no_code_or_the_settings_are_damaged(tmp_path, settings):
    (tmp_path / "config.toml").write_text(settings)
    assert command_to_resume(tmp_path, "--samples", "9") == f"python -m exo.train --resume {tmp_path} --samples 9"
