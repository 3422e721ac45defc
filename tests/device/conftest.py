import numpy as np
import pytest

from exo.agents import prefixed
from exo.config import Config, EvaluationConfig, ExoConfig, PPOConfig, WalkerConfig
from exo.recording.layout import Layout
from exo.recording.plan import Budget, Plan
from exo.rl.policy import output_size, random_weights
from exo.setup.policies import Policies, bundle_path
from exo.setup.resolve import resolve
from exo.training.envs import training_env
from exo.user_code import NAMED

SPRING = """
from pathlib import Path

from exo import Controller, Parameter

Path(__file__).with_suffix(".ran").touch()


class Spring(Controller):
    def parameters(self):
        return {"stiffness": Parameter(0.1, -2, 2)}

    def memory(self):
        return {"commands": 0}

    def torques(self, sensors, parameters, memory):
        memory["commands"] = memory["commands"] + 1
        spring = -parameters["stiffness"] * sensors["angle.knee_angle_l"]
        return {"knee_angle_l": spring, "hip_flexion_r": memory["commands"]}
"""


@pytest.fixture(autouse=True)
def nothing_named(monkeypatch):
    NAMED.clear()


@pytest.fixture
def spring(tmp_path):
    """A user's file, which leaves `spring.ran` behind whenever it runs."""
    (tmp_path / "spring.py").write_text(SPRING)
    return tmp_path / "spring.py"


@pytest.fixture(scope="session")
def make_run():
    """A run's folder without the training: the healthy walker in every condition, and a random exo agent."""

    def make(folder, controller="learned", parameters=(), **device):
        settings = {"controller": controller, "controller_parameters": parameters, "exo": ExoConfig(**device)}
        small = {"ppo": PPOConfig(bodies=4, horizon=4), "walker": WalkerConfig(episode_seconds=1)}
        small["evaluation"] = EvaluationConfig(episodes=2, seconds=1)
        setup = resolve(Config(model="crippled_knee", reward="default", body="rigid", **settings, **small))
        walker = Policies.load(bundle_path("benjasim", "healthy", "rigid"))
        for condition in setup.conditions:
            walker.to_checkpoint().save(Layout(folder).best(condition))
        if controller == "learned":
            world = training_env(setup, "assisted", None, (0,), 1, 1)
            spec = world.spec("exo")
            actor = random_weights(
                [len(spec.inputs), 128, 128, output_size(spec)],
                np.random.default_rng(0),
                5,
                np.isin(spec.inputs, spec.dormant),
            )
            weights = {"walker": walker.weights["walker"], "exo": prefixed("actor", actor)}
            Policies.of(world, weights, 0).to_checkpoint().save(Layout(folder).best("assisted"))
        Plan({"assisted": Budget(1, 1)}, 16).save(folder)
        setup.save(folder)
        return folder

    return make
