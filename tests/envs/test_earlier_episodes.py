"""The episodes of an earlier version's checkpoint are given the arrays that they lack, and today's are not."""

import numpy as np
import pytest
from tiny import tiny

import exo
from exo.recording.migrations.episodes import EPISODES_FORMAT
from exo.rl.checkpoint import Checkpoint
from exo.setup.resolve import resolve
from exo.training.stage import Stage

WORLD = "trainer.source.0.world."


@pytest.fixture(scope="module")
def stage():
    return Stage(resolve(tiny({"task.variety": 0.5})), "assisted", None, 4)


def stored(stage, lacking, marked):
    checkpoint = stage.to_checkpoint()
    arrays = {name: array for name, array in checkpoint.arrays.items() if name.removeprefix(WORLD) not in lacking}
    assert len(arrays) == len(checkpoint.arrays) - len(lacking)
    return Checkpoint(
        arrays, {key: value for key, value in checkpoint.info.items() if marked or key not in EPISODES_FORMAT}
    )


@pytest.mark.slow
def test_an_earlier_checkpoint_has_every_motor_and_its_varied_episodes_are_told_by_their_gain(stage):
    episodes = stage.env.episodes
    varied = episodes.demands.varied.copy()
    earlier = stored(stage, ["episodes.varied", "episodes.fitted", "bodies.physics.spent"], marked=False)
    episodes.demands.varied[:], episodes.demands.gain[:], episodes.fitted[:] = False, 1, 0
    stage.restore(earlier)
    assert 0 < varied.mean() < 1 and np.array_equal(episodes.demands.varied, varied) and episodes.fitted.all()


@pytest.mark.slow
@pytest.mark.parametrize(("lacking", "marked"), [("bodies.physics.spent", True), ("bodies.clock", False)])
def test_a_checkpoint_that_lacks_an_array_that_its_version_stored_is_refused(stage, lacking, marked):
    with pytest.raises(exo.ExoError, match=f"lacks {lacking}"):
        stage.restore(stored(stage, [lacking], marked))
