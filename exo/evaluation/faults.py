"""Find what happens to a device's wearer when its motors cut out in mid-stride, and when its sensors are late.

Neither the wearer nor the controller is told of a fault, or has practised one. The same episodes are walked three
times in one batch, on the training kernel: with nothing wrong, and with each fault.
"""

import numpy as np

from exo.analysis.faults import LATE_S, SITUATIONS, Faults
from exo.evaluation.free_speed import at_own_speed
from exo.evaluation.own_way import on_own_course
from exo.evaluation.tally import measured_part, tally
from exo.evaluation.trained import Trained
from exo.setup.setup import EVALUATION

MOST_EPISODES = 100
"""The faults are tried on an evaluation's first episodes, up to this many."""
SPREAD_S = 1.2
"""The episodes' motors cut out at times that are spread over this long, which is about a stride."""


def has_controller(trained: Trained) -> bool:
    """Return whether there is an assisted condition in which something commands motors."""
    setup = trained.setup
    return "assisted" in trained.conditions and bool(setup.device.motors) and setup.config.controller != "zero"


def try_faults(trained: Trained) -> Faults:
    """Walk the assisted condition of one training seed through each fault, and return how the wearer fared."""
    trained = on_own_course(at_own_speed(trained, "assisted", 1)[0], "assisted", 1)
    setup, settings = trained.setup, trained.setup.config.evaluation
    episodes, seconds = min(settings.episodes, MOST_EPISODES), setup.judged_s
    stream = (EVALUATION, settings.seed)
    count = len(SITUATIONS) * episodes
    env = trained.make_env("assisted", count, stream, seconds, measured=False, push=settings.push, spare_delay_s=LATE_S)
    bodies = dict(zip(SITUATIONS, np.split(env.bodies.everyone, len(SITUATIONS)), strict=True))
    env.repeat_episodes(list(bodies.values()))
    env.bodies.sensors.delay[bodies["late_sensors"]] += LATE_S

    from_s, until_s = measured_part(setup)
    cut_at_s = from_s + np.linspace(0, min(SPREAD_S, (until_s - from_s) / 2), episodes, endpoint=False)

    def cut_motors(time_s: float) -> None:
        env.episodes.fitted[bodies["cut_out"][cut_at_s <= time_s]] = 0  # their friction and inertia stay

    walked = tally(env, seconds, (from_s, until_s), cut_motors)
    faults = {}
    for situation, ids in bodies.items():
        in_both = walked.upright[ids] & walked.upright[bodies["no_fault"]]
        with_fault, without = walked.net_w_kg[ids][in_both], walked.net_w_kg[bodies["no_fault"]][in_both]
        faults[situation] = {
            "episodes": episodes,
            "upright": int(walked.upright[ids].sum()),
            "net_energy_percent": float(100 * (with_fault.sum() / without.sum() - 1)) if in_both.any() else None,
        }
    return faults
