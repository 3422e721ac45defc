"""Metabolic power against OpenSim's Umberger probe, on the same states of the same muscles."""

from dataclasses import replace

import numpy as np
import pytest

from exo.body.osim.library import load_opensim
from exo.export.osim_model import opensim_muscle
from exo.setup.models import load_model
from exo.sim.energy_prices import DENSITY_KG_M3, SPECIFIC_TENSION_PA
from exo.sim.kernels import layout
from exo.sim.metabolism import metabolic_power, muscle_power_per_kg
from exo.sim.muscles import Muscles

opensim = load_opensim()
MASS_KG, SLACK = 70.0, 0.2


class Bench:
    """Rigid-tendon OpenSim muscles, each on a slider of its own, so that any state of the fibres can be set."""

    def __init__(self, muscles):
        model = self.model = opensim.Model()
        self.optimal, self.muscles, origin = (
            np.array([muscle.optimal_length for muscle in muscles]),
            [],
            opensim.Vec3(0),
        )
        self.probe = opensim.Umberger2010MuscleMetabolicsProbe(True, True, True, True)
        self.probe.set_report_total_metabolics_only(False)
        for index, ours in enumerate(muscles):
            block = opensim.Body(f"block{index}", MASS_KG / len(muscles), origin, opensim.Inertia(1))
            model.addBody(block)
            model.addJoint(opensim.SliderJoint(f"slider{index}", model.getGround(), block))
            muscle = opensim_muscle(replace(ours, slack_length=SLACK, tendon_stretch=0.0))
            muscle.setFiberDamping(0)
            muscle.addNewPathPoint("origin", model.getGround(), origin)
            muscle.addNewPathPoint("insertion", block, origin)
            model.addForce(muscle)
            self.muscles.append(muscle)
        model.addProbe(self.probe)
        for muscle in self.muscles:
            self.probe.addMuscle(muscle.getName(), 0.5)
        model.finalizeConnections()
        for muscle in self.muscles:
            self.probe.setSpecificTension(muscle.getName(), SPECIFIC_TENSION_PA)
        self.state = model.initSystem()

    def power(self, excitation, activation, length, speed):
        """Watts: the total, the basal share, then each muscle's."""
        model, state = self.model, self.state
        state.setQ(opensim.Vector((SLACK + length * self.optimal).tolist()))
        state.setU(opensim.Vector((speed * self.optimal).tolist()))
        for muscle, value in zip(self.muscles, activation.tolist(), strict=True):
            muscle.setActivation(state, value)
        model.realizeVelocity(state)
        model.setControls(state, opensim.Vector(excitation.tolist()))
        model.realizeDynamics(state)
        return self.probe.computeProbeInputs(state).to_numpy()


def test_the_energy_model_is_the_probes():
    """Given OpenSim's own fibre forces, the two must agree state by state."""
    bench = Bench([replace(load_model("benjasim_rigid").body.muscles[0], max_force=1000.0, optimal_length=0.1)])
    (muscle,), mass = bench.muscles, 1000 * 0.1 * DENSITY_KG_M3 / SPECIFIC_TENSION_PA
    for state in np.random.default_rng(0).uniform([0.01, 0.01, 0.55, -6], [1, 1, 1.6, 6], (500, 4)):
        expected = bench.power(*state[:, None])[2] / mass
        force_length = muscle.getActiveForceLengthMultiplier(bench.state)
        gain = muscle.getActiveFiberForce(bench.state) / 1000 / state[1]
        assert muscle_power_per_kg(*state, force_length, gain, 10.0) == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("f0", [1.0, 0.5])
def test_a_whole_body_agrees_within_five_per_cent(f0):
    """Here OpenSim finds the forces itself, with the muscles that an export has."""
    count, rng, body = 20, np.random.default_rng(1), load_model("benjasim_rigid").body
    muscles = Muscles(body, count, 0.005)
    muscles.configure(np.arange(count), f0, 1.0, 0.0)
    low, high = np.radians(np.tile([[-20, -10, -10, 0, -25], [40, 10, 10, 70, 20]], 2))
    angles, speeds = rng.uniform(low, high, (count, 10)), rng.normal(0, 1.5, (count, 10))
    for _ in range(6):
        muscles.drive(angles, speeds, rng.normal(0, 1, (count, 10)) * np.tile([30, 25, 5, 30, 25], 2))

    bench = Bench([replace(muscle, max_force=f0 * muscle.max_force) for muscle in body.muscles])
    fields = (layout.EXCITATION, layout.ACTIVATION, layout.FIBRE_LENGTH, layout.FIBRE_SPEED)
    expected = [bench.power(*state)[0] for state in zip(*map(muscles.read, fields), strict=True)]
    np.testing.assert_allclose(metabolic_power(muscles, MASS_KG), expected, rtol=0.05)
