"""CMA-ES finds known optima, on fair episodes, and what it writes can be used."""

import numpy as np
import pytest

from exo import Parameter, optimise
from exo.device.controllers.parameters import ControllerParameters
from exo.evaluation.trained import Trained, open_trained
from exo.setup.setup import EVALUATION
from exo.studies.optimising.cma_es import CmaEs
from exo.studies.optimising.optimise import score_candidates

SHOVER = """
import exo

class Shover(exo.Controller):
    def parameters(self):
        return {"offset": exo.Parameter(0, -10, 90)}

    def torques(self, sensors, parameters, memory):
        return dict.fromkeys(self.motors, parameters["offset"] - 30)
"""


def test_the_search_finds_a_bowl_s_bottom_within_the_bounds_and_repeats():
    def answer():
        declared = {"a": Parameter(0, -100, 100), "b": Parameter(0.1, 0, 1), "c": Parameter(0, -1, 1)}
        search = CmaEs(declared, {"a": 0, "b": 0.1, "c": 0}, 16, (0,))
        for _ in range(40):
            asked = search.ask()
            assert asked["c"].max() <= 1
            search.tell(-(((asked["a"] - 40) / 100) ** 2) - (asked["b"] - 0.7) ** 2 - (asked["c"] - 3) ** 2)
        return search.mean

    first = answer()
    assert first == pytest.approx({"a": 40, "b": 0.7, "c": 1}, rel=0.01)
    assert answer() == first


@pytest.mark.slow
def test_equal_candidates_get_equal_scores():
    env = open_trained(None, "benjasim", {"controller": "spline"}).make_env("assisted", 6, (0,), measured=False)
    candidates = {f"knee_angle_r.{knot}": np.array([0.0, 30, 0]) for knot in range(0, 100, 10)}
    scores = score_candidates(env, candidates, 0, 0.5)
    assert scores[0] == pytest.approx(scores[2], abs=1e-4)
    assert scores[0] > scores[1] + 0.05


@pytest.mark.slow
def test_the_command_undoes_a_harmful_torque_without_seeing_an_evaluation(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(SHOVER)
    streams = []
    make_env = Trained.make_env

    def noting_the_stream(trained, condition, count, stream, *more, **options):
        streams.append(stream)
        return make_env(trained, condition, count, stream, *more, **options)

    monkeypatch.setattr(Trained, "make_env", noting_the_stream)
    words = "--model benjasim --controller a.py:Shover --population 16 --episodes 4 --seconds 0.5 --samples 6400"
    optimise.main([*words.split(), "--out", "a.toml"])
    offset = ControllerParameters.load(tmp_path / "a.toml").parameters["offset"]
    assert offset == pytest.approx(30, abs=10)
    assert len(set(streams)) == 2
    assert EVALUATION not in [stream[0] for stream in streams]
    assert "--controller-parameters a.toml" in capsys.readouterr().out
    trained = open_trained(None, "benjasim", {"controller": "a.py:Shover", "controller_parameters": ["a.toml"]})
    assert trained.setup.config.controller_parameters == (f"offset={offset}",)

    for more, message in [("--out a.toml", "a.toml exists"), ("--out b.toml --samples 99", "at least 2560")]:
        with pytest.raises(SystemExit, match="2"):
            optimise.main(f"{words} {more}".split())
        assert message in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.py", "a.toml"]
