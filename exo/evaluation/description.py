"""The metadata of a recording: who walked, in what, with which policies, and at what task.

The summary and the report are made from recordings alone, so all that they say of a condition must be here.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from exo.body.cohort import Cohort, unreached
from exo.body.patients import Patient
from exo.config.recipes import recipe_digest
from exo.config.settings import as_table
from exo.envs.env import WalkingEnv
from exo.envs.task import Task
from exo.evaluation.trained import Trained
from exo.motion.stepping import usual_cadence
from exo.sim.metabolism import MODELS, resting_w_kg


def describe(trained: Trained, condition: str, env: WalkingEnv, simulator: str) -> dict[str, Any]:
    """Return the metadata of a condition's recording, which `env` is about to walk on this simulator."""
    setup = trained.setup
    population, stream = env.task.population, env.episodes.stream
    episodes = range(setup.config.evaluation.episodes if isinstance(population, Cohort) else 1)
    patients = Patient.stack([population.draw(stream, episode) for episode in episodes])
    metadata = {
        **_of_policies(trained, condition, env),
        **_of_person(trained, condition, env, patients),
        **_of_worn(env.task),
        **_of_task(trained, env, patients),
        **_of_practice(trained, condition, simulator),
        "patients": None,
        "unreached": None,
    }
    if isinstance(population, Cohort):
        drawn = [population.describe(stream, episode) for episode in episodes]
        metadata["patients"] = drawn
        metadata["unreached"] = [unreached(patient["weak"], metadata["exo_coordinates"]) for patient in drawn]
    return metadata


def _of_policies(trained: Trained, condition: str, env: WalkingEnv) -> dict[str, Any]:
    config, policies = trained.setup.config, trained.policies[condition]
    controllers = {"assisted": config.controller, "zero_torque": "zero"}
    metadata = {
        "condition": condition,
        "recipe": config.recipe,
        "recipe_hash": recipe_digest(config),
        "samples": policies.samples,
        "training_seed": config.seed,
        "healthy_walker": policies.settings.get("healthy_walker", policies.digest if condition == "healthy" else ""),
        "controller": controllers.get(condition) if env.bodies.device else None,
    }
    if trained.walker_policy:
        metadata["walker_policy"] = trained.walker_policy
    if terms := trained.setup.terms:
        metadata["own_terms"] = [term.description for term in terms]
    return metadata


def _of_person(trained: Trained, condition: str, env: WalkingEnv, patients: Patient) -> dict[str, Any]:
    setup, body, bodies = trained.setup, env.task.body, env.bodies
    model, energy_model = setup.model_of(condition), setup.config.walker.energy
    mass_scales = patients.mass_scale.tolist()
    mean_mass_kg = bodies.physics.body_mass * float(np.mean(mass_scales))
    masses_kg = [bodies.physics.body_mass * scale for scale in mass_scales]
    resting = {name: resting_w_kg(body, name) for name in MODELS}
    return {
        "model": setup.model.name,
        "description": setup.model.description,
        "wearer": setup.wearer,
        "model_hash": model.digest,
        "body_hash": model.body.unscaled_digest,
        "energy_model": energy_model,
        "resting_w_kg": resting[energy_model],
        "resting_by_model": resting,
        "body_mass_kg": mean_mass_kg,
        "episode_mass_kg": masses_kg if np.ptp(mass_scales) else None,
        "mass_kg": mean_mass_kg + sum(bodies.hardware.masses.values()),
        "load": dict(model.load),
        "f0": dict(zip(body.muscle_names, patients.f0.mean(0).tolist(), strict=True)),
        "groups": body.group_members,
    } | ({"pain": dict(model.pain)} if model.pain else {})


def _of_worn(task: Task) -> dict[str, Any]:
    device, orthosis = task.device, task.orthosis
    motors = {}
    for coordinate, motor in (device.motors if device else {}).items():
        motors[coordinate] = {
            "limits": motor.limits,
            "stall_torque": motor.stall_torque,
            "no_load_speed": motor.no_load_speed,
        }
        if motor.drive:
            motors[coordinate]["drive"] = as_table(motor.drive)
    of_orthosis = None
    if orthosis:
        of_orthosis = {name: getattr(orthosis, name) for name in ("description", "masses", "coordinates")}
    return {
        "device": as_table(device) if device else None,
        "device_masses": device.masses if device else {},
        "exo_joints": device.joints if device else [],
        "exo_coordinates": device.coordinates if device else [],
        "motors": motors,
        "max_torque": device.max_torque if device else 0.0,
        "orthosis": of_orthosis,
    }


def _of_task(trained: Trained, env: WalkingEnv, patients: Patient) -> dict[str, Any]:
    config, reference = trained.setup.config, env.task.reference
    usual_speeds = patients.walk_speeds_m_s if patients.walk_speeds_m_s.size else reference.speed
    speed_m_s = float(np.mean(config.task.speeds or usual_speeds))
    steps_a_minute = config.task.cadence or float(usual_cadence(speed_m_s, env.task.body.size.length))
    metadata = {
        "task": asdict(config.task),
        "support": config.walker.support,
        "episodes": config.evaluation.episodes,
        "seed": config.evaluation.seed,
        "push": config.evaluation.push,
        "cyclic": reference.cyclic,
        "reference_speed": speed_m_s,
        "stride_s": 2 * 60 / steps_a_minute if reference.gaits else reference.duration,
    }
    if reference.courses:
        course = reference.courses[0]
        metadata |= {"activity": config.task.activity, "course": course.settings, "cyclic": config.task.on_stairs}
        metadata["lifts"] = 1  # in the part that is measured: the rise, or the steps of the flight
        if config.task.on_stairs:
            metadata["lifts"] = round(course.steady_velocity[0] * np.ptp(course.steady_s) / course.settings["tread"])
            metadata["stride_s"] = 2 * 60 / course.settings["cadence"]
    if env.task.from_standing:
        metadata["from_standing"] = True
    if measured := trained.setup.reference.measured:
        metadata["measured"] = {name: curve.round(4).tolist() for name, curve in measured.items()}
    if reference.flight:
        metadata["reference_flight"] = reference.flight
    return metadata


def _of_practice(trained: Trained, condition: str, simulator: str) -> dict[str, Any]:
    lacking = list(trained.unpractised.get(condition, ()))
    if simulator != "twin":  # there is no command to practise on it, since only the twin can be trained on
        return {"unpractised": [*lacking, "MyoLeg's own body"]}
    return {"unpractised": lacking, "training_command": trained.training_command}
