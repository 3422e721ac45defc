"""What commands the device when the learned agent does not, from the names in the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.agents import Script
from exo.body.model import preset_files
from exo.config import Config, parse_pairs
from exo.control import own
from exo.control.baselines import Feedback, Spline
from exo.control.controller import Controller, Parameter, Zero
from exo.control.driver import Driver, blaming
from exo.control.tuning import Tuning
from exo.envs.world import World
from exo.errors import ExoError, check_range, unknown
from exo.experiment.policies import Policies, bundle_path
from exo.files import asset_folder
from exo.settings import changed
from exo.sim.device import COORDINATES, driven_coordinates

BUILT_IN = {"zero": Zero, "spline": Spline, "feedback": Feedback}
AGENT_COPY = Path("model") / "controller.safetensors"
"""Where a run keeps the frozen agent that it was given."""


def fixed_controller(config: Config, condition: str, world: World) -> Script | None:
    """The script for a condition's device. None if it has no device, or the learned agent commands it."""
    if condition == "zero_torque":
        config = replace(config, controller="zero", controller_parameters=(), frozen_walker=False)
    elif condition != "assisted" or config.controller == "learned":
        return None
    if is_agent(config.controller):
        return _load_agent(Path(config.controller)).script("exo", world)
    driver = Driver(build(config), parameter_values(config), world.spec("exo"), world.count)
    driver.act(world.observe("exo")[0])  # a mistake in it shows before any work starts
    driver.reset(world.bodies.everyone)
    return driver


def resolve_controller(config: Config, *earlier: Sequence[str]) -> Config:
    """With the controller, which the user must have named, in full, and every parameter's value spelt out.

    Its parameters go on top of the `earlier` ones.
    """
    name, layers = config.controller, [*earlier, config.controller_parameters]
    if _is_tuning(file := name):
        name = Tuning.load(Path(file).expanduser()).controller
        if own.is_own(name):
            raise own.refusal(name, file, f" --controller-parameters {file}")
        layers.insert(0, [file])
    name, values = _in_full(name), dict[str, float]()
    for layer in layers:
        for file in filter(_is_tuning, layer):
            tuning = Tuning.load(Path(file).expanduser())
            if not same(tuning.controller, name):
                raise ExoError(f"{file} holds parameters of {tuning.controller}, but the controller is {name}.")
            values |= tuning.parameters
        values |= parse_pairs("controller_parameters", [each for each in layer if not _is_tuning(each)])
    config = replace(config, controller=name, controller_parameters=Tuning(name, values).pairs)
    return replace(config, controller_parameters=Tuning(name, parameter_values(config)).pairs)


def with_controller(stored: Config, changes: Mapping[str, Any]) -> Config:
    """Settings that were read from a file, under the user's changes. Code that the file alone names is refused."""
    if "controller" not in changes and own.is_own(stored.controller):
        own.check_named(stored.controller)
    frozen = stored.frozen_walker and changes.get("controller", "learned") == "learned"
    config = changed(stored, {"controller_parameters": (), "frozen_walker": frozen, **changes})
    return resolve_controller(
        config, stored.controller_parameters if same(stored.controller, config.controller) else ()
    )


def with_kept_agent(config: Config, folder: Path) -> Config:
    """With the copy in a run's folder in place of a frozen agent's own file."""
    if not is_agent(config.controller) or not (folder / AGENT_COPY).is_file():
        return config
    return replace(config, controller=str(folder.absolute() / AGENT_COPY))


def same(one: str, other: str) -> bool:
    """A user's class is the same controller wherever its file has moved."""
    return one == other or (own.is_own(one) and own.is_own(other) and one.split(":")[-1] == other.split(":")[-1])


def is_agent(name: str) -> bool:
    return name.endswith(".safetensors")


def tuned_path(name: str) -> Path:
    """A built-in controller's defaults."""
    return asset_folder("data") / "controllers" / f"{name}.toml"


def build(config: Config, motors: list[str] | None = None) -> Controller:
    name, timestep = config.controller, config.walker.timestep
    if name not in BUILT_IN and not own.is_own(name):
        raise unknown("controller", name, ["learned", *BUILT_IN])
    kind = BUILT_IN.get(name) or own.load_own(name)
    period = max(1, round(1 / config.exo.frequency / timestep)) * timestep
    with blaming(kind):
        return kind(tuple(motors or driven_coordinates(config.exo)), period, config.exo.max_torque)


def declared_parameters(config: Config, motors: list[str] | None = None) -> dict[str, Parameter]:
    if config.controller == "learned" or is_agent(config.controller):
        return {}
    controller = build(config, motors)
    with blaming(type(controller)):
        declared = dict(controller.parameters())
        if not all(isinstance(name, str) and isinstance(each, Parameter) for name, each in declared.items()):
            raise ExoError("parameters() must return a dict of exo.Parameter(default, low, high) by name.")
    return declared


def parameter_values(config: Config) -> dict[str, float]:
    """Those of a motor that is not fitted are left out, so that one file serves any of the device's forms."""
    declared, given = declared_parameters(config), parse_pairs("controller_parameters", config.controller_parameters)
    if given and not declared:
        raise ExoError(f"controller_parameters names {next(iter(given))}, but {config.controller} has no parameters.")
    if given.keys() - declared.keys():
        possible = declared_parameters(config, [f"{name}_{side}" for side in "rl" for name in COORDINATES.values()])
        if strangers := given.keys() - declared.keys() - possible.keys():
            raise unknown(f"parameter of {config.controller}:", min(strangers), declared)
    if config.controller in BUILT_IN and tuned_path(config.controller).is_file():
        given = dict(Tuning.load(tuned_path(config.controller)).parameters) | given
    values = {name: float(given.get(name, parameter.default)) for name, parameter in declared.items()}
    for name, value in values.items():
        check_range(f"The controller's {name}", value, declared[name].low, declared[name].high)
    return values


def _is_tuning(name: str) -> bool:
    return name.lower().endswith(".toml")


def _in_full(name: str) -> str:
    if name == "learned" or name in BUILT_IN:
        return name
    if own.is_own(name):
        return own.permit(name)
    path = Path(name).expanduser().absolute()
    if name in preset_files() and not (path / "config.toml").is_file():
        path = bundle_path(name, "assisted")
        if not path.is_file():
            raise ExoError(f"{name} has no bundled exo agent, so it cannot be the controller.")
    elif (path / "config.toml").is_file():
        path = (
            path / AGENT_COPY
            if (path / AGENT_COPY).is_file()
            else path / "checkpoints" / "assisted" / "best.safetensors"
        )
        if not path.is_file():
            raise ExoError(f"{name} holds no trained exo agent, so it cannot be the controller.")
    if not is_agent(str(path)):
        forms = "Or give FILE.py:CLASS, a .toml of parameters, a preset, a trained run or its .safetensors."
        raise ExoError(f"{unknown('controller', name, ['learned', *BUILT_IN])} {forms}")
    _load_agent(path)
    return str(path)


def _load_agent(path: Path) -> Policies:
    policies = Policies.load(path)
    if "exo" not in policies.weights:
        raise ExoError(f"{path} holds no trained exo agent, so it cannot be the controller.")
    return policies
