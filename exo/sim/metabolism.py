"""Estimate the metabolic power that a body spends, by either of two models.

`work` charges a muscle for being active and for its fibres' work, at the prices of `exo.sim.energy_prices`. `umberger`
is the model of Umberger et al. (2003) and Umberger (2010), with OpenSim's defaults. Gross power is all that a body
spends, and net power is that less what it spends at rest.
"""

import numpy as np

from exo.body.body import Body
from exo.sim.energy_prices import DENSITY_KG_M3, SPECIFIC_TENSION_PA
from exo.sim.kernels import layout
from exo.sim.muscles import History, Muscles

MODELS = ("work", "umberger")
"""The names of the energy models."""
BASAL_W_KG = 1.2
"""What a body spends beside its muscles, for each kg of its mass, in either model."""
STANDING_W_KG = {"everyday": {"work": 1.49, "umberger": 1.88}, "former": {"work": 1.37, "umberger": 1.91}}
"""The gross power of each body's bundled walker in quiet standing, by each model. A test measures it again."""

# The constants of Umberger's model. Its heat rates are for each kg of muscle.
SLOW_TWITCH_SHARE = 0.5
"""The share of every muscle's fibres that are slow."""
SLOW_MAINTENANCE_W_KG = 25
"""The heat of activation and maintenance in slow fibres."""
FAST_EXTRA_MAINTENANCE_W_KG = 128
"""How much more of that heat fast fibres make."""
ACTIVATION_HEAT_SHARE = 0.4
"""The share of that heat which does not depend on the fibre's length."""
MAINTENANCE_HEAT_SHARE = 0.6
"""The rest of it, which falls with the active force once the fibre is past its optimal length."""
MAINTENANCE_EXPONENT = 0.6
"""That heat goes as the muscle's activity to this power."""
SLOW_SHORTENING_W_KG = 100
"""The heat of shortening in slow fibres, at their own greatest speed and beyond."""
FAST_SHORTENING_W_KG = 153
"""The heat of shortening in fast fibres, at their greatest speed, which is the muscle's."""
FAST_TO_SLOW_SPEED = 2.5
"""How many times the slow fibres' greatest speed the fast fibres' is."""
LENGTHENING_FACTOR = 4
"""The heat of lengthening, as a multiple of the slow fibres' heat of shortening at the same speed."""
AEROBIC_FACTOR = 1.5
"""What multiplies all the heat in steady, aerobic work."""
LEAST_HEAT_W_KG = 1.0
"""The heat that even a resting muscle makes."""


def resting_w_kg(body: Body, model: str) -> float:
    """Return what is taken from gross power to give net power, in W/kg of the person's own mass.

    It depends on no training, impairment or device, so it is the same in every condition. It is quiet standing, as in
    experiments on people. No walker stands in a rigid body, so there it is the basal power.
    """
    return STANDING_W_KG[body.kind][model] if body.everyday else BASAL_W_KG


def metabolic_power(muscles: Muscles, body_mass: np.ndarray | float, model: str = "umberger") -> np.ndarray:
    """Return each body's gross metabolic power at present, in W, with the shape (body,).

    Args:
        muscles: The batch's muscles.
        body_mass: The mass of each body, or of all, in kg and without any device.
        model: One of `MODELS`.
    """
    return muscle_powers(muscles, model=model).sum(1) + BASAL_W_KG * body_mass


def muscle_powers(muscles: Muscles, history: History | None = None, model: str = "umberger") -> np.ndarray:
    """Return each muscle's metabolic power, in W.

    Args:
        muscles: The batch's muscles.
        history: Recorded states of those muscles, to use instead of the present one.
        model: One of `MODELS`.

    Returns:
        (body, muscle), or (moment × body, muscle) for a history.
    """
    if model == "work":
        return muscles.powers(history)
    states = history[0] if history else None
    f0_by_mass = muscles.f0_by_mass(history)
    # A muscle that is weak from its nerves keeps its mass, and so makes less force for each kg.
    force_per_mass = muscles.read(layout.STRENGTH, states) / np.maximum(f0_by_mass, 1e-9)
    watts_per_kg = muscle_power_per_kg(
        excitation=muscles.read(layout.EXCITATION, states),
        activation=muscles.read(layout.ACTIVATION, states),
        length=muscles.read(layout.FIBRE_LENGTH, states),
        speed=muscles.read(layout.FIBRE_SPEED, states),
        force_length=muscles.read(layout.FORCE_LENGTH, states),
        gain=muscles.read(layout.GAIN, states) * force_per_mass,
        max_speed=muscles.max_speed,
    )
    mass = f0_by_mass * muscles.optimal_length * (DENSITY_KG_M3 / SPECIFIC_TENSION_PA)
    return watts_per_kg * mass


def muscle_power_per_kg(
    excitation: np.ndarray,
    activation: np.ndarray,
    length: np.ndarray,
    speed: np.ndarray,
    force_length: np.ndarray,
    gain: np.ndarray,
    max_speed: np.ndarray,
) -> np.ndarray:
    """Return a muscle's heat plus its work by Umberger's model, in W for each kg of muscle. The arguments broadcast.

    Args:
        excitation: The nerve's command, from 0 to 1.
        activation: How active the muscle is, from 0 to 1.
        length: The fibre's length, in optimal lengths.
        speed: How fast the fibre lengthens, in optimal lengths a second.
        force_length: The value of the active force-length curve.
        gain: The active force at full activation, over the maximum isometric force of a healthy muscle of this mass.
        max_speed: The fibre's greatest shortening speed, in optimal lengths a second.
    """
    # Slow fibres are recruited first. The tiny addition makes a muscle at rest all slow, where it would be 0 / 0.
    slow_recruited = SLOW_TWITCH_SHARE * np.sin(np.pi / 2 * excitation) + 1e-12
    fast_recruited = (1 - SLOW_TWITCH_SHARE) * (1 - np.cos(np.pi / 2 * excitation))
    slow_share = slow_recruited / (slow_recruited + fast_recruited)
    activity = np.maximum(excitation, (excitation + activation) / 2)
    overlap = np.where(length > 1, force_length, 1)  # of the filaments, which lessens the heat only in a long fibre

    full_maintenance = FAST_EXTRA_MAINTENANCE_W_KG * (1 - slow_share) + SLOW_MAINTENANCE_W_KG
    length_factor = ACTIVATION_HEAT_SHARE + MAINTENANCE_HEAT_SHARE * overlap
    maintenance = activity**MAINTENANCE_EXPONENT * full_maintenance * length_factor

    # These two rates have the speed's sign, and so are negative in shortening.
    slow_rate = SLOW_SHORTENING_W_KG * FAST_TO_SLOW_SPEED * speed / max_speed
    fast_rate = FAST_SHORTENING_W_KG * speed / max_speed
    full_shortening = np.minimum(-slow_rate, SLOW_SHORTENING_W_KG) * slow_share - fast_rate * (1 - slow_share)
    shortening = activity**2 * full_shortening
    lengthening = LENGTHENING_FACTOR * activity * slow_rate

    heat = AEROBIC_FACTOR * (maintenance + np.where(speed > 0, lengthening, shortening) * overlap)
    work = -activation * gain * speed * (SPECIFIC_TENSION_PA / DENSITY_KG_M3)
    heat = np.maximum(heat, -work)  # the work that a stretched muscle absorbs becomes heat, and never fuel
    return np.maximum(heat, LEAST_HEAT_W_KG) + work
