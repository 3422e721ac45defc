"""What test_in_isolation.py runs inside a new network namespace."""

import fcntl
import os
import signal
import socket
import struct
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest

import exo
from exo.config import Config, DesignConfig, MachineConfig, TuneConfig
from exo.config.settings import changed
from exo.recording.plan import Budget, Plan
from exo.rl.checkpoint import Checkpoint
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.training import supervisor
from exo.training.learners import Order, in_processes, in_this_process
from exo.training.plan import starting_walker
from exo.training.progress import Watcher
from exo.training.run import lay_out

TINY = {"ppo.bodies": 16, "ppo.horizon": 8, "evaluation.episodes": 2, "evaluation.seconds": 1, "threads": 1}
TINY |= {"recipe": "imitate", "body": "rigid"}  # the rigid body is the quicker


AWKWARD = TINY | {"model": "crippled_knee", "exo.frequency": 15, "exo.sensor_noise": 0.5, "ppo.batch_size": 64}
"""At 15 Hz the exo agent is in mid-step when a rollout ends, so its open actions must be carried too."""


def assisted(folder, at_update=lambda number: None, **changes):
    """Train that stage alone for 10 updates, with a checkpoint after the third, and give its last checkpoint."""
    setup, plan, rows = resolve(changed(Config(), AWKWARD | changes)), Plan({"assisted": Budget(10, 10)}, 128), []
    lay_out(Path(folder), setup, plan, starting_walker(setup))
    for progress in supervisor.train_stages([supervisor.Job(Path(folder), "assisted", True)], setup.config, 1):
        rows.append(progress.row["samples"])
        assert len(progress.frames) == 8, "the live page gets its frames"
        supervisor.CHECKPOINT_S = 0 if len(rows) == 3 else 1e9
        at_update(len(rows))
    assert rows == list(range(128, 1281, 128)), "each update is told of once"
    return Path(folder, "checkpoints/assisted/last.safetensors")


def own_learners():
    return [child for child in psutil.Process().children() if "--pipe" in child.cmdline()]


def assert_on_loopback():
    hosts = {each.laddr.ip for each in psutil.net_connections("tcp") if each.status == "LISTEN"}
    assert hosts and hosts <= {"127.0.0.1", "::1"}, hosts


def shares_of_one_gradient(stage):
    """An update on this learner's share of one made-up rollout. The first of three has no valid sample."""
    team, learner = stage.runner.team, stage.runner.learners["walker"]
    rng, width = np.random.default_rng(0), len(learner.spec.inputs)
    sizes = dict.fromkeys(["critic_observation", "final_critic_observation"], len(learner.spec.critic_inputs))
    sizes |= {"observation": width} | dict.fromkeys(["mean", "action", "teacher_action"], len(learner.spec.outputs))
    rollout = {name: rng.normal(0, 0.1, (5, 12, size)).astype("f") for name, size in sizes.items()}
    rollout |= {
        "reward": rng.random((5, 12)),
        "std": np.ones((5, 12), "f"),
        "valid": np.tile(np.arange(12) > 3, (5, 1)),
    }
    rollout |= dict.fromkeys(["done", "truncated", "resting"], np.zeros((5, 12), bool))
    own = np.array_split(range(12), team.size)[team.rank]
    rollout = {name: x[: 4 + (name == "critic_observation"), own] for name, x in rollout.items()}
    rollout["final_critic_observation"] = rollout["final_critic_observation"][rollout["truncated"]]
    before = learner.weights()
    figures = learner.update(rollout, learner.judge(rollout), rng, 1.0, 0.0)
    return figures, np.concatenate([(x - before[name]).ravel() for name, x in learner.weights().items()])


def one_machine():
    setup = resolve(changed(Config(), TINY | {"ppo.optimiser": "sgd", "ppo.lr": 0.1, "ppo.precision": "float32"}))
    order = Order(setup, "healthy", starting_walker(setup), 4, 1)
    with in_this_process(order) as one, in_processes(order, 3) as three:
        assert_on_loopback()
        [(figures, change)], shared = one.ask(shares_of_one_gradient), three.ask(shares_of_one_gradient)
        assert np.abs(change).max() > 1e-3
        for own_figures, own_change in shared:
            np.testing.assert_array_equal(own_change, shared[0][1], "every learner has the same weights")
            np.testing.assert_allclose(own_change, change, atol=1e-6, err_msg="three learn what one would")
            assert own_figures == pytest.approx(figures, rel=1e-3)
        assert three.ask(lambda stage: stage.env.count) == [6, 5, 5]
        assert len({clock[0] for clock in three.ask(lambda stage: stage.env.command.clock)}) == 3
        merged = three.ask(
            lambda stage: (team := stage.runner.team).merged(
                {"falls": team.rank, "x_min": 5.0 - team.rank, "x_max": 5.0 - team.rank, "x": 4.0 * team.rank},
                2 - bool(team.rank),
            )
        )
        assert merged == [{"falls": 3, "x_min": 3, "x_max": 5, "x": 3}] * 3

    unbroken = assisted("unbroken", learners=2)
    with pytest.warns(UserWarning, match="A learner of assisted died"):
        killed = assisted("killed", lambda number: number == 6 and own_learners()[0].kill(), learners=2)
    assert killed.read_bytes() == unbroken.read_bytes(), "a death changes nothing"
    assert not own_learners() and "ray" not in sys.modules

    setup = Setup.load(Path("unbroken"))
    with in_this_process(Order(setup, "assisted", starting_walker(setup), 10, 1)) as one:
        one.ask("restore", saved := Checkpoint.load(unbroken))
        [again] = one.ask("to_checkpoint")
        moments = [name for name in again.arrays if ".optimiser." in name]
        assert all(np.array_equal(again.arrays[name], saved.arrays[name]) for name in moments), (
            "one takes over from two"
        )
        assert one.ask("update")[0]["samples"] == 1408

    flags = [f"--{name}={value}" for name, value in TINY.items()]
    command = [sys.executable, "-m", "exo.train", *flags, "--samples=1e8", "--learners=2", "--out=orphans"]
    parent = psutil.Popen(command)
    while not Path("orphans/tensorboard").exists():
        assert parent.poll() is None
        time.sleep(0.1)
    children = parent.children()
    parent.kill()
    alive = psutil.wait_procs(children, timeout=5)[1]
    assert len(children) >= 2 and all(child.status() == psutil.STATUS_ZOMBIE for child in alive)


def two_nodes():
    import ray
    from ray.cluster_utils import Cluster

    from exo.studies.designing.brief import Brief
    from exo.studies.designing.running import run_design
    from exo.study import main as study
    from exo.training.cluster import ray_cluster
    from exo.training.ray_learners import on_ray

    here = assisted("here", learners=2)
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    second = cluster.add_node(num_cpus=1)
    try:
        with pytest.raises(exo.ExoError, match="has 2 cores"), ray_cluster(3, cluster.address):
            pass
        with ray_cluster(2, cluster.address):
            setup = resolve(changed(Config(), TINY))
            with on_ray(Order(setup, "healthy", None, 4, 1), 2) as pair:
                assert len(set(pair.ask(lambda _: ray.get_runtime_context().get_node_id()))) == 2
            with pytest.warns(UserWarning, match="A learner of assisted died"):
                options = {"learners": 2, "ray_address": cluster.address}
                there = assisted("there", lambda number: number == 6 and cluster.remove_node(second), **options)
            assert there.read_bytes() == here.read_bytes(), "neither the cluster nor a node's death changes anything"

        Path("s.toml").write_text(
            'retrain = false\nconditions = ["healthy"]\nsettings.evaluation.seconds = 1\ngrid.walker.stiffness = [1, 2]'
        )
        study(["s.toml", "--episodes", "2", "--out", "study", "--workers", "1", "--ray-address", cluster.address])
        assert pd.read_csv("study/s.csv").case.nunique() == 2

        brief = Brief.load(exo.asset_folder("data") / "briefs" / "hip.toml")
        flags = TINY | {"samples": 128, "out": "design", "ray_address": cluster.address}
        designed = run_design(brief, flags, DesignConfig(population=2, generations=1, episodes=1), workers=1)
        assert len(pd.read_csv("design/designs.csv")) == 3 and designed.predicted["mass_kg"] <= 3
    finally:
        cluster.shutdown()


def search():
    from exo.evaluation.trained import open_trained
    from exo.studies.tuning.running import run_search
    from exo.studies.tuning.search import Search
    from exo.studies.tuning.space import DEFAULT_SPACE

    config = changed(Config(model="crippled_knee", samples=1024), TINY | {"walker.episode_seconds": 1})
    machine = MachineConfig(threads=1, workers=1)
    tune = TuneConfig(trials=4, rounds=4, score_episodes=2, score_seconds=0.5)
    first, listening = Search.new(Path("search"), config, tune, DEFAULT_SPACE), set()

    def interrupt(line):
        if not listening and len(first.rows()) >= 3:  # early, so that enough rounds are left for a copy
            tables = (Path("/proc/net", name).read_text().splitlines()[1:] for name in ("tcp", "tcp6"))
            listening.update(
                row.split()[1].split(":")[0] for table in tables for row in table if row.split()[3] == "0A"
            )
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt, match="--resume"):
        run_search(first, machine, interrupt)
    assert listening and all(host.endswith(("0100007F", "0" * 24 + "01000000")) for host in listening), listening
    first.last_path(3).parent.mkdir(exist_ok=True)
    first.last_path(3).write_text("damaged")
    before, said = first.rows(), []
    assert 2 <= len(before) < 12

    run = run_search(Search.load(Path("search")), machine, said.append)
    assert first.rows()[: len(before)] == before
    assert any(line.startswith("Trial 3 failed") and "damaged" in line for line in said), said
    table = pd.read_csv("search/trials.csv")
    assert table.groupby("trial").samples.agg(list).to_dict() == {trial: [256, 512, 768, 1024] for trial in range(3)}
    copies, scores = table.dropna(subset="copied_from"), table.pivot(index="round", columns="trial", values="score")
    last = copies.sort_values("round").iloc[-1]
    ranked = scores.loc[last["round"] - 1]
    assert (ranked[last.trial], ranked[last.copied_from]) == (ranked.min(), ranked.max()), "compared after equal rounds"
    assert table["ppo.lr"].between(1e-5, 3e-3).all()
    best = table[table["round"] == 4].sort_values("score").iloc[-1]
    assert run.settings["ppo"]["lr"] == pytest.approx(best["ppo.lr"])
    assert DEFAULT_SPACE.keys() <= set(Setup.load(run.folder).sources.given)
    kept = open_trained(run.folder).policies["assisted"]
    assert kept.extra["score"] == pytest.approx(best.score, rel=1e-5)
    assert len({figures["samples"] for name, figures in run.summary["conditions"].items() if name != "healthy"}) == 1

    class Counter(Watcher):
        updates = 0

        def update(self, progress):
            self.updates += 1

    exo.resume_run(run.folder, int(best.trained) + 128, [counter := Counter()], learners=1)
    assert counter.updates == 3, "train goes on from it"


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6", "gre"))] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x1))  # SIOCSIFFLAGS: up
    {"one_machine": one_machine, "two_nodes": two_nodes, "search": search}[sys.argv[1]]()
