"""A run of several training seeds is several runs of one, judged together."""

import filecmp
import shutil
import signal

import pytest
from forked import Training
from tiny import flags, tiny

import exo
from exo.analysis.comparison import NET
from exo.analysis.saving import saving_by_muscle
from exo.evaluation import run as evaluation
from exo.evaluation.trained import open_trained
from exo.viz.report.run import plot

pytestmark = pytest.mark.slow
LEARNT = ["training.csv", *(f"checkpoints/{arm}/best.safetensors" for arm in ("unassisted", "assisted"))]


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    return exo.train_run(tiny({"out": tmp_path_factory.mktemp("seeds") / "run", "seed": 3, "seeds": 2}))


@pytest.fixture(autouse=True)
def no_report(two, monkeypatch):
    monkeypatch.setattr(evaluation, "write_report", lambda run, gaits: (run.folder / "report.html").touch())


def assert_learnt_the_same(one, other):
    for mine, theirs in zip(one.replicates, other.replicates, strict=True):
        assert filecmp.cmpfiles(mine.folder, theirs.folder, LEARNT, shallow=False)[1:] == ([], [])


def test_each_seed_is_the_run_that_it_would_be_alone(two, tmp_path):
    alone = exo.train_run(tiny({"out": tmp_path, "seed": 4}))
    assert_learnt_the_same(exo.load_run(two.folder / "seeds" / "4"), alone)
    first, second = two.summary["conditions"]["assisted"]["by_seed"][NET]
    assert first != second == alone.summary["conditions"]["assisted"][NET]
    assert two.summary["conditions"]["assisted"][NET] == pytest.approx((first + second) / 2)
    assert two.summary["seeds"] == [3, 4] and two.summary["conditions"]["assisted"]["episodes"] == 4


def test_the_report_has_intervals_over_seeds_and_a_dot_for_each(two):
    assert "over 2 training seeds, which share one healthy walker" in (two.folder / "report.html").read_text("utf-8")
    by_seed = two.summary["comparison"]["assisted_vs_unassisted"][NET]["percent_by_seed"]
    dots = [line for line in plot(two, "outcome").axes[0].lines if line.get_marker() == "o"]
    assert list(dots[0].get_xdata()) == by_seed


def test_side_by_side_they_learn_the_same(two, tmp_path, monkeypatch):
    monkeypatch.setattr("exo.training.supervisor.WORTH_A_PROCESS_SAMPLES", 0)
    assert_learnt_the_same(exo.train_run(tiny({"out": tmp_path, "seed": 3, "seeds": 2, "threads": 2})), two)


def test_a_run_killed_in_its_second_seed_resumes(two, tmp_path):
    running = Training(*flags({"seed": 3, "seeds": 2}), "--out", tmp_path)
    running.wait_for(tmp_path / "seeds/4/checkpoints/unassisted/last.safetensors")
    running.end(-signal.SIGKILL, signal.SIGKILL)
    assert not (tmp_path / "summary.json").exists()
    assert exo.resume_run(tmp_path).summary == two.summary


def test_seeds_can_be_added_and_never_taken_away(two, tmp_path):
    exo.train_run(tiny({"out": tmp_path, "seed": 3}))
    assert exo.resume_run(tmp_path, seeds=2).summary == two.summary
    with pytest.raises(exo.ExoError, match="already has 2"):
        exo.resume_run(tmp_path, seeds=1)


def test_seeds_that_were_added_and_left_unfinished_can_be_set_aside(two, tmp_path):
    run = exo.load_run(shutil.copytree(two.folder, tmp_path / "run"))
    running = Training("--resume", run.folder, "--seeds", 9)
    running.wait_for(run.folder / "seeds/5/config.toml")
    running.end(-signal.SIGKILL, signal.SIGKILL)
    assert len(run.replicates) == 9 and saving_by_muscle(run).equals(saving_by_muscle(two))
    assert exo.resume_run(run.folder, seeds=2).summary == two.summary


def test_evaluating_again_takes_every_seed(two, tmp_path):
    assert evaluation.evaluate(open_trained(two.folder), tmp_path / "again").summary == two.summary
    shutil.rmtree(shutil.copytree(two.folder, tmp_path / "cut") / "seeds/4/checkpoints/assisted")
    with pytest.raises(exo.ExoError, match="--resume"):
        open_trained(tmp_path / "cut")


def test_seeds_with_a_healthy_stage_do_not_share_a_walker(tmp_path):
    run = exo.train_run(tiny({"out": tmp_path, "seeds": 2, "reward": "relaxed", "exo.worn": "no"}))
    assert run.summary["shared_healthy_walker"] is False and "its own healthy walker" in run.summary["verdict"]
