"""The `work` energy model, against arithmetic on paper."""

from functools import partial

import numpy as np
import pytest

from exo.setup.models import load_model
from exo.sim.kernels import layout
from exo.sim.metabolism import muscle_powers
from exo.sim.muscles import Muscles

BODY, ONE = load_model("benjasim").body, np.array([0])
FORCE, LENGTH = BODY.muscles[0].max_force, BODY.muscles[0].optimal_length
PRICES = BODY.energy
KG = FORCE * LENGTH * 1059.7 / 0.6e6


def watts(activation, speed, f0=1.0, kept=False, model="work", body=BODY):
    muscles = Muscles(body, 1, 0.005)
    muscles.configure(ONE, f0, 1.0, 0.0)
    muscles.kept[:] = kept
    state = {layout.ACTIVATION: activation, layout.EXCITATION: activation, layout.FIBRE_SPEED: speed}
    for field, value in (state | {layout.GAIN: 0.8, layout.FIBRE_LENGTH: 1, layout.FORCE_LENGTH: 1}).items():
        muscles.write(field, ONE, value)
    return muscle_powers(muscles, model=model)[0, 0]


def test_holding_a_force_costs_its_heat():
    assert watts(0, 0) == 0
    assert watts(1, 0) == pytest.approx(KG * PRICES.full_heat, rel=1e-5)
    assert watts(1e-4, 0) == pytest.approx(1e-4 * KG * PRICES.slow_heat, rel=1e-3)


def test_the_former_body_keeps_the_prices_that_it_was_released_with():
    former = partial(watts, body=load_model("benjasim", "former").body)
    work = FORCE * 0.8 * LENGTH * 2
    paid = [former(1, 0) / KG, former(1e-4, 0) / KG, former(1, -2) - former(1, 0), former(1, 2) - former(1, 0)]
    assert paid == pytest.approx([89, 25e-4, work / 0.4, work * 0.1], rel=1e-3)


@pytest.mark.parametrize("activation", [0.02, 0.5])
def test_a_joule_of_work_has_one_price_however_gentle_the_effort(activation):
    work = FORCE * activation * 0.8 * LENGTH * 2
    assert watts(activation, -2) - watts(activation, 0) == pytest.approx(work / PRICES.efficiency, rel=1e-4)
    absorbing = watts(activation, 2) - watts(activation, 0)
    assert absorbing == pytest.approx(work * PRICES.lengthening, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("model", ["work", "umberger"])
def test_atrophy_lowers_a_muscles_heat_and_weak_nerves_do_not(model):
    healthy = watts(0.4, 0, model=model)
    assert watts(0.4, 0, f0=0.25, model=model) == pytest.approx(healthy / 4, rel=1e-5)
    assert watts(0.4, 0, f0=0.25, kept=True, model=model) == pytest.approx(healthy, rel=1e-5)
    lost = watts(0.4, -1, model=model) - watts(0.4, -1, f0=0.25, kept=True, model=model)
    work = 0.75 * FORCE * 0.4 * 0.8 * LENGTH
    assert lost == pytest.approx(work / (PRICES.efficiency if model == "work" else 1), rel=1e-4)
