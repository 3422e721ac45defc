"""The `work` energy model, against arithmetic on paper."""

import numpy as np
import pytest

from exo.setup.models import load_model
from exo.sim import energy_prices as prices
from exo.sim.kernels import layout
from exo.sim.metabolism import muscle_powers
from exo.sim.muscles import Muscles

BODY, ONE = load_model("benjasim").body, np.array([0])
FORCE, LENGTH = BODY.muscles[0].max_force, BODY.muscles[0].optimal_length
KG = FORCE * LENGTH * 1059.7 / 0.6e6


def watts(activation, speed, f0=1.0, kept=False, model="work"):
    muscles = Muscles(BODY, 1, 0.005)
    muscles.configure(ONE, f0, 1.0, 0.0)
    muscles.kept[:] = kept
    state = {layout.ACTIVATION: activation, layout.EXCITATION: activation, layout.FIBRE_SPEED: speed}
    for field, value in (state | {layout.GAIN: 0.8, layout.FIBRE_LENGTH: 1, layout.FORCE_LENGTH: 1}).items():
        muscles.write(field, ONE, value)
    return muscle_powers(muscles, model=model)[0, 0]


def test_holding_a_force_costs_its_heat():
    assert watts(0, 0) == 0
    assert watts(1, 0) == pytest.approx(KG * prices.FULL_HEAT_W_KG, rel=1e-5)
    assert watts(1e-4, 0) == pytest.approx(1e-4 * KG * prices.SLOW_HEAT_W_KG, rel=1e-3)


@pytest.mark.parametrize("activation", [0.02, 0.5])
def test_a_joule_of_work_has_one_price_however_gentle_the_effort(activation):
    work = FORCE * activation * 0.8 * LENGTH * 2
    assert watts(activation, -2) - watts(activation, 0) == pytest.approx(work / prices.EFFICIENCY, rel=1e-4)
    absorbing = watts(activation, 2) - watts(activation, 0)
    assert absorbing == pytest.approx(work * prices.LENGTHENING_PRICE, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("model", ["work", "umberger"])
def test_atrophy_lowers_a_muscles_heat_and_weak_nerves_do_not(model):
    healthy = watts(0.4, 0, model=model)
    assert watts(0.4, 0, f0=0.25, model=model) == pytest.approx(healthy / 4, rel=1e-5)
    assert watts(0.4, 0, f0=0.25, kept=True, model=model) == pytest.approx(healthy, rel=1e-5)
    lost = watts(0.4, -1, model=model) - watts(0.4, -1, f0=0.25, kept=True, model=model)
    work = 0.75 * FORCE * 0.4 * 0.8 * LENGTH
    assert lost == pytest.approx(work / (prices.EFFICIENCY if model == "work" else 1), rel=1e-4)
