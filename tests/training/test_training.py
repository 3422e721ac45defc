import filecmp
import gc
import tracemalloc

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import flags, tiny, whole

import exo
from exo import train
from exo.agents import under
from exo.evaluation.run import write_results
from exo.recording.layout import Layout
from exo.rl.policy import hidden_sizes
from exo.setup.policies import Policies, bundle_path
from exo.setup.resolve import resolve
from exo.training import run as training
from exo.training import stage
from exo.training.plan import make_plan, starting_walker

ARMS = ["unassisted", "zero_torque", "assisted"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return exo.train_run(tiny({"out": tmp_path_factory.mktemp("tiny") / "run"}))


@pytest.fixture
def quick(monkeypatch, tmp_path):
    """Train with no report."""
    monkeypatch.setattr(training, "write_results", lambda *given, **_: write_results(*given, report=False))
    return lambda changes: exo.train_run(tiny({"out": tmp_path / str(len(list(tmp_path.iterdir())))} | changes))


def weights(run, condition, agent="walker"):
    return under("actor", Policies.load(Layout(run.folder).best(condition)).weights[agent])


def same(one, other):
    return all(np.array_equal(one[name], other[name]) for name in one)


@pytest.mark.slow
def test_the_folder_holds_all_that_was_promised(run):
    kept = [f"checkpoints/{arm}/{which}.safetensors" for arm in ARMS for which in ("best", "last")]
    kept += [f"recordings/{name}.parquet" for name in ["healthy", *ARMS]]
    assert all((run.folder / name).is_file() for name in [*kept, "config.toml", "model/skeleton.xml", "report.html"])
    assert list((run.folder / "figures").glob("*.png"))
    log = run.training
    assert log.stage.tolist() == np.repeat(["healthy", *ARMS], 3).tolist()
    assert log.samples.tolist() == [128, 256, 384] * 4
    assert (
        (log.reward_min >= 0)
        & (log.reward_min < log.reward_mean)
        & (log.reward_mean < log.reward_max)
        & (log.reward_max <= 1)
    ).all()
    assert log["exo.kl"].notna().tolist() == [False] * 9 + [True] * 3


@pytest.mark.slow
def test_arms_train_equally_from_the_bundled_walker(run):
    bundled = Policies.load(bundle_path("benjasim", "healthy", "everyday"))
    assert [figures["samples"] - bundled.samples for figures in run.summary["conditions"].values()] == [384] * 4
    assert Policies.load(run.paths.start).digest == bundled.digest
    assert not any(same(weights(run, arm), weights(run, "healthy")) for arm in ARMS)


def test_tensorboard_reads_the_log(run):
    events = EventAccumulator(str(run.folder / "tensorboard" / "assisted")).Reload().Scalars("reward_mean")
    np.testing.assert_allclose([event.value for event in events], run.training.reward_mean[9:], rtol=1e-5)


@pytest.mark.slow
def test_its_config_repeats_a_run_exactly_and_prints_the_table(run, quick, tmp_path, capsys):
    train.main(["--config", str(run.folder / "config.toml"), "--out", str(tmp_path / "again")])
    for name in ("training.csv", "summary.json", "config.toml", "checkpoints/assisted/last.safetensors"):
        assert filecmp.cmp(run.folder / name, tmp_path / "again" / name, shallow=False), name
    printed = capsys.readouterr().out
    assert "zero_torque" in printed and run.summary["verdict"][:20] in printed


@pytest.mark.slow
def test_arms_in_processes_of_their_own_learn_the_same(run, quick, monkeypatch):
    monkeypatch.setattr("exo.training.supervisor.WORTH_A_PROCESS_SAMPLES", 0)
    assert filecmp.cmp(quick({"threads": 2}).folder / "training.csv", run.folder / "training.csv", shallow=False)


def test_another_seed_differs(run, quick):
    other = quick({"seed": 1, "exo.worn": "no"})
    assert other.conditions == ["healthy", "unassisted"] and not same(
        weights(other, "unassisted"), weights(run, "unassisted")
    )


@pytest.mark.slow
def test_from_scratch_shares_the_budget_and_takes_the_networks_size(quick):
    changes = {"from_scratch": True, "ppo.hidden": [24, 12, 8], "exo.frequency": 3}
    run = quick(changes | {"samples": 512, "budget.scratch": whole().budget.condition})  # as much as a condition's
    assert run.training.stage.tolist() == np.repeat(["healthy", *ARMS], 2).tolist()
    assert [figures["samples"] for figures in run.summary["conditions"].values()] == [256, 512, 512, 512]
    assert hidden_sizes(weights(run, "assisted")) == hidden_sizes(weights(run, "assisted", "exo")) == (24, 12, 8)


@pytest.mark.slow
def test_a_frozen_walker_does_not_change(quick):
    run = quick({"frozen_walker": True, "exo.frequency": 200})
    assert set(run.training.stage) == {"assisted"} and "walker.kl" not in run.training
    assert all(same(weights(run, arm), weights(run, "healthy")) for arm in ARMS)


@pytest.mark.parametrize(
    ("changes", "stages"),
    [
        ({"model": "benjasim"}, ["healthy"]),
        ({"model": "benjasim", "f0": ["all=2"]}, ["healthy"]),
        ({"model": "benjasim", "exo.worn": "yes"}, ["healthy", *ARMS]),
        ({"model": "benjasim", "patients": 8}, ARMS),
        ({"reward": "relaxed"}, ["healthy", *ARMS]),
        ({"like_myoleg": True}, ["healthy", *ARMS]),
        ({"walker.delay": 0.08, "exo.worn": "no"}, ["healthy", "unassisted"]),
    ],
)
def test_which_stages_are_trained(changes, stages):
    assert list(make_plan(resolve(tiny(changes))).stages) == stages


@pytest.mark.parametrize(
    ("changes", "is_shared"),
    [
        ({}, True),
        ({"exo.frequency": 20}, False),
        ({"exo.reward": "effort"}, False),
        ({"frozen_walker": True}, False),
        ({"schedule.exo.critic_speedup": 5}, False),
    ],
    ids=str,
)
def test_the_agents_share_a_critic_only_where_their_values_agree(changes, is_shared):
    setup = resolve(tiny(changes))
    assisted = stage.Stage(setup, "assisted", starting_walker(setup), 2)
    assisted.update()
    weights = assisted.policies().weights
    assert same(under("critic", weights["exo"]), under("critic", weights["walker"])) == is_shared


def test_a_late_collapse_does_not_cost_the_best_policy():
    setup = resolve(tiny({"model": "benjasim", "walker.episode_seconds": 2}))
    one = stage.Stage(setup, "healthy", starting_walker(setup), 2)
    good, score = one.policies(), one.select()
    one.runner.learners["walker"].actor.network.tensors["2.bias"] += 2
    assert one.select() < score / 2 and same(one.best.weights["walker"], good.weights["walker"])


@pytest.mark.slow
def test_the_real_walkers_reward_rises_with_training():
    """From random weights, scored without noise. The log's reward would not show it, since its penalties fade in."""
    one = stage.Stage(resolve(exo.Config(from_scratch=True, reward="default", threads=1)), "healthy", None, 366)
    scores = [one.select()]
    for _ in range(2):
        for _ in range(12):
            one.update()
        scores.append(one.select())
    assert scores[0] < scores[1] < scores[2] and scores[2] > 2 * scores[0]


def test_a_run_is_never_overwritten(run, capsys):
    before = (run.folder / "summary.json").stat().st_mtime_ns
    with pytest.raises(SystemExit, match="2"):
        train.main([*flags(), "--out", str(run.folder)])
    assert (
        "already holds a run" in capsys.readouterr().err and (run.folder / "summary.json").stat().st_mtime_ns == before
    )


@pytest.mark.slow
def test_short_runs_and_long_ones_do_not_leak(quick):
    def grown(work, times):
        sizes = []
        for _ in range(times):
            work()
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
        return sizes[-1] - sizes[1]

    setup = resolve(tiny())
    long = stage.Stage(setup, "assisted", starting_walker(setup), 100)
    tracemalloc.start()
    try:
        # One rollout is 0.3 MB, and one run's networks and body over 1 MB.
        assert grown(long.update, 12) < 200_000
        assert grown(lambda: quick({"model": "benjasim", "samples": 128, "evaluation.seconds": 0.1}), 5) < 500_000
    finally:
        tracemalloc.stop()
