"""How cores are shared out, and what becomes of a stage whose process dies. Teams are tried in ray_runs/."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from tiny import tiny, whole

import exo
from exo.training import supervisor


@pytest.mark.parametrize(
    ("changes", "cores", "jobs", "expected"),
    [
        ({}, 1, 3, (1, 1, 1)),
        ({}, 2, 1, (1, 2, 1)),
        ({}, 2, 3, (3, 1, 1)),
        ({}, 2, 15, (2, 1, 1)),
        ({}, 8, 3, (3, 2, 1)),
        ({}, 16, 1, (1, 8, 2)),
        ({"ppo.device": "cuda"}, 4, 1, (1, 1, 4)),
        ({"terms": [exo.Termination("own", lambda state: ~state.finite)]}, 2, 1, (1, 1, 2)),
        ({"learners": 1}, 2, 1, (1, 1, 2)),
        ({"learners": 2}, 2, 3, (1, 2, 1)),
        ({"learners": 4}, 2, 3, (1, 4, 1)),
        ({"learners": 4}, 8, 3, (3, 4, 1)),
    ],
)
def test_cores_go_to_stages_then_learners_then_threads(changes, cores, jobs, expected):
    config = whole({"ppo.bodies": 256, "ppo.horizon": 16, "ppo.batch_size": 1024} | changes)
    assert supervisor.placing(config, cores, jobs, 10**6)[:4] == (*expected, False)


def test_a_free_core_goes_to_the_stage_that_is_furthest_behind():
    turns = supervisor._Turns(2)
    turns.wait("ahead", 30)
    turns.wait("behind", 10)
    third_has_begun = threading.Event()
    with ThreadPoolExecutor(2) as threads:
        threads.submit(turns.wait, "third", 20).add_done_callback(lambda _: third_has_begun.set())
        assert not third_has_begun.wait(0.2)  # both cores are taken
        turns.wait("behind", 11)
        assert not third_has_begun.is_set()
        ahead = threads.submit(turns.wait, "ahead", 31)
        assert third_has_begun.wait(10) and not ahead.done()
        turns.leave("behind")
        ahead.result(10)


def test_a_short_stage_stays_in_this_process_unless_learners_are_asked_for():
    assert supervisor.placing(exo.Config(), 8, 3, 1000)[:3] == (1, 1, 1)
    assert supervisor.placing(exo.Config(learners=2), 8, 3, 1000)[:3] == (1, 2, 1)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learners": 17}, "learners is 17, but each needs a body"),
        ({"learners": -1}, "learners is -1"),
        ({"ray_address": "auto"}, "with --learners N"),
    ],
)
def test_what_cannot_be_placed_is_refused_before_any_work(changes, message, tmp_path):
    with pytest.raises(exo.ExoError, match=message):
        exo.train_run(tiny({"out": tmp_path / "run"} | changes))
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_learner_that_keeps_dying_ends_the_run_with_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "placing", lambda *_: supervisor.Placing(at_once=2))
    monkeypatch.setattr(supervisor, "MOST_DEATHS", 2)
    home = os.getpid()
    fatal = exo.RewardTerm("fatal", lambda state: state.effort if os.getpid() == home else os._exit(9))
    with pytest.warns(UserWarning, match="died"), pytest.raises(exo.ExoError, match=r"died 2 times.*--resume"):
        exo.train_run(tiny({"model": "benjasim", "terms": [fatal], "out": tmp_path}))
