"""What test_in_isolation.py runs inside a new network namespace."""

import fcntl
import os
import signal
import socket
import struct
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exo
from exo.config import Config, TuneConfig
from exo.config.settings import changed
from exo.experiment.training.progress import Watcher

TINY = {"ppo.bodies": 16, "ppo.horizon": 8, "evaluation.episodes": 2, "evaluation.seconds": 1, "threads": 1}


def two_nodes():
    import ray
    from ray.cluster_utils import Cluster

    from exo.experiment.cluster import ray_cluster
    from exo.experiment.setup import Setup
    from exo.experiment.training.plan import starting_walker
    from exo.experiment.training.stage import Stage
    from exo.study import main as study

    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
    second = cluster.add_node(num_cpus=1)
    # At 15 Hz the exo agent is in mid-step when a rollout ends, so its open actions must be carried too.
    setup = Setup.resolve(changed(Config(model="crippled_knee"), TINY | {"exo.frequency": 15}))

    def stage(workers):
        return Stage(
            replace(setup, config=replace(setup.config, workers=workers)), "assisted", starting_walker(setup), 4
        )

    def weights(stage):
        return np.concatenate([x.ravel() for own in stage.runner.weights().values() for x in own.values()])

    try:
        with pytest.raises(exo.ExoError, match="has 2 cores"), ray_cluster(3, cluster.address):
            pass
        with ray_cluster(2, cluster.address):
            local, lone = stage(0), stage(1)
            assert local.update() == pytest.approx(lone.update()), "one worker is the same learner as none"
            np.testing.assert_array_equal(weights(local), weights(lone))
            lone.workers.close()

            pair = stage(2)
            pair.update()
            where = [
                actor.ask.remote(lambda _: ray.get_runtime_context().get_node_id()) for actor in pair.workers.actors
            ]
            assert len(set(ray.get(where))) == 2
            pair.frames()
            saved, expected = pair.to_checkpoint(), (pair.update(), weights(pair))
            assert len(pair.frames()) == 8, "the live page gets its frames"
            poses = [x for name, x in saved.arrays.items() if name.endswith("bodies.clock")]
            assert [len(x) for x in poses] == [8, 8] and not np.allclose(*poses)

            pair.restore(saved)
            assert pair.update() == expected[0], "a checkpoint holds every worker's state"
            local.restore(saved)
            assert local.update()["samples"] == 256, "and resumes without them"

            pair.restore(saved)
            cluster.remove_node(second)
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                assert pair.update() == expected[0], "a node's death changes nothing"
            assert any("is being replaced" in str(each.message) for each in caught)
            np.testing.assert_array_equal(weights(pair), expected[1])
            pair.workers.close()

        Path("s.toml").write_text(
            'retrain = false\nconditions = ["healthy"]\nsettings.evaluation.seconds = 1\ngrid.walker.stiffness = [1, 2]'
        )
        study(["s.toml", "--episodes", "2", "--out", "study", "--workers", "1", "--ray-address", cluster.address])
        assert pd.read_csv("study/s.csv").case.nunique() == 2
    finally:
        cluster.shutdown()


def search():
    from exo.experiment.conditions import open_trained
    from exo.experiment.tuning.running import run_search
    from exo.experiment.tuning.search import Search
    from exo.experiment.tuning.space import DEFAULT_SPACE

    config = changed(Config(model="crippled_knee", samples=1024, workers=1), TINY | {"walker.episode_seconds": 1})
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
        run_search(first, config, interrupt)
    assert listening and all(host.endswith(("0100007F", "0" * 24 + "01000000")) for host in listening), listening
    first.last_path(3).parent.mkdir(exist_ok=True)
    first.last_path(3).write_text("damaged")
    before, said = first.rows(), []
    assert 2 <= len(before) < 12

    run = run_search(Search.load(Path("search")), config, said.append)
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
    kept = open_trained(run.folder).policies["assisted"]
    assert kept.extra["score"] == pytest.approx(best.score, rel=1e-5)
    assert len({figures["samples"] for name, figures in run.summary["conditions"].items() if name != "healthy"}) == 1

    class Counter(Watcher):
        updates = 0

        def update(self, progress):
            self.updates += 1

    exo.resume_run(run.folder, int(best.trained) + 128, [counter := Counter()], workers=1)
    assert counter.updates == 3, "train goes on from it, here with a worker"


if __name__ == "__main__":
    assert [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6", "gre"))] == ["lo"]
    with socket.socket() as control:
        fcntl.ioctl(control, 0x8914, struct.pack("16sH22x", b"lo", 0x1))  # SIOCSIFFLAGS: up
    {"two_nodes": two_nodes, "search": search}[sys.argv[1]]()
