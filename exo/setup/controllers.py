"""What commands the device when the learned agent does not, from the names in the settings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.agents import Policy
from exo.body.model import preset_files
from exo.config import Config, parse_pairs
from exo.config.settings import changed
from exo.config.tables import device_table
from exo.device.controllers.baselines import Feedback, Spline
from exo.device.controllers.controller import Controller, Parameter, Zero
from exo.device.controllers.parameters import ControllerParameters
from exo.device.controllers.policy import ControllerPolicy
from exo.device.controllers.profile import Profile
from exo.device.device import Device
from exo.device.parts import COORDINATES, Motor
from exo.envs.env import WalkingEnv
from exo.errors import ExoError, check_range, unknown
from exo.files import asset_folder
from exo.recording.layout import Layout
from exo.setup.devices import device_of
from exo.setup.external import ExternalPolicy, is_onnx
from exo.setup.policies import Policies, bundle_path
from exo.user_code import blaming, check_named, is_code, load_code, permit, short_name

BUILT_IN = {"zero": Zero, "profile": Profile, "spline": Spline, "feedback": Feedback}
EVERY_MOTOR = Device(motor=tuple(Motor(joint=joint, torque=(40,)) for joint in COORDINATES))  # type: ignore[arg-type]


def fixed_controller(config: Config, condition: str, env: WalkingEnv) -> Policy | None:
    """The policy of a condition's device. None if it has no motors, or the learned agent commands them."""
    if not (device := env.task.motorised):
        return None
    if condition == "zero_torque":
        config = replace(config, controller="zero", controller_parameters=(), frozen_walker=False)
    elif condition != "assisted" or config.controller == "learned":
        return None
    if is_agent(config.controller):
        return _load_agent(Path(config.controller)).actor("exo", env)
    if not _class_of(config.controller):
        return ExternalPolicy(config.controller, "exo", env)
    values = parameter_values(config, device)
    policy = ControllerPolicy(build(config, device), values, env.spec("exo"), env.bodies.masses)
    policy.act(env.observe("exo")[0])  # a mistake in it shows before any work starts
    policy.reset(env.bodies.everyone)
    return policy


def resolve_names(config: Config, device_file: Mapping[str, Any], *earlier: Sequence[str]) -> Config:
    """With the controller and terms, which the user must have named, in full, and every parameter's value spelt out.

    The controller's parameters go on top of the `earlier` ones.
    """
    name, layers = config.controller, [*earlier, config.controller_parameters]
    if _is_toml(file := name):
        name = ControllerParameters.load(Path(file).expanduser()).controller
        if is_code(name):
            check_named([name], "controller", file, f" --controller-parameters {file}")
        layers.insert(0, [file])
    name, values = _in_full(name, config.reward), dict[str, float]()
    for layer in layers:
        for file in filter(_is_toml, layer):
            tuned = ControllerParameters.load(Path(file).expanduser())
            if not same(tuned.controller, name):
                raise ExoError(f"{file} holds parameters of {tuned.controller}, but the controller is {name}.")
            values |= tuned.parameters
        values |= parse_pairs("controller_parameters", [each for each in layer if not _is_toml(each)])
    terms, pairs = tuple(permit(term, "terms") for term in config.terms), ControllerParameters(name, values).pairs
    config = replace(config, controller=name, controller_parameters=pairs, terms=terms)
    if is_agent(name):  # it reads what it was trained to
        agent = _load_agent(Path(name))
        config = changed(config, agent.reading | ({} if agent.settings.get("exo.dropout") else {"exo.dropout": 0}))
    values = parameter_values(config, device_of(device_file, config.exo))
    return replace(config, controller_parameters=ControllerParameters(name, values).pairs)


def overridden(stored: Config, changes: Mapping[str, Any], device_file: Mapping[str, Any] | None = None) -> Config:
    """Settings that were read from a file, under the user's changes. Code that the file alone names is refused.

    A term that is given takes the place of the stored one of its name, or else is added. Without a
    `device_file`, the one that the settings name is read.
    """
    given = Config(terms=changes.get("terms", ())).terms
    again = {short_name(name): permit(name, "terms") for name in given}
    terms = [again.get(short_name(name), name) for name in stored.terms]
    check_named(terms, "terms")
    check_named([stored.controller] * (is_code(stored.controller) and "controller" not in changes), "controller")
    added = [name for name in given if short_name(name) not in map(short_name, stored.terms)]
    frozen = stored.frozen_walker and changes.get("controller", "learned") == "learned"
    config = changed(stored, {"controller_parameters": (), "frozen_walker": frozen, **changes, "terms": terms + added})
    earlier = stored.controller_parameters if same(stored.controller, config.controller) else ()
    return resolve_names(config, device_file or device_table(config.exo.device), earlier)


def named_again(stored: Config, device_file: Mapping[str, Any], controller: Any = None, terms: Any = None) -> Config:
    """For going on with a run or a search, which keeps its own code wherever that now lies."""
    if controller and not same(given := Config(controller=controller).controller, stored.controller):
        raise ExoError(f"controller is {given}, but this run must go on with its own, {stored.controller}.")
    named = {"terms": terms or ()} | ({"controller": controller} if controller else {})
    config = overridden(stored, named, device_file)
    if added := config.terms[len(stored.terms) :]:
        raise ExoError(f"terms has {added[0]}, but this run must go on with its own.")
    return config


def with_kept_agent(config: Config, folder: Path) -> Config:
    """With the copy in a run's folder in place of a frozen agent's own file."""
    copy = Layout(folder.absolute()).controller(Path(config.controller).suffix)
    return replace(config, controller=str(copy)) if copy.is_file() else config


def same(one: str, other: str) -> bool:
    """A user's controller is the same wherever its file has moved."""
    return one == other or (is_code(one) and is_code(other) and short_name(one) == short_name(other))


def is_agent(name: str) -> bool:
    return name.endswith(".safetensors")


def build(config: Config, device: Device) -> Controller:
    kind, timestep = _class_of(config.controller), config.walker.timestep
    assert kind
    period = max(1, round(1 / device.control.frequency / timestep)) * timestep
    with blaming("The controller"):
        controller = kind(tuple(device.motors), period, device.max_torque)
    controller.limits = {name: motor.limits for name, motor in device.motors.items()}
    controller.latency = device.sensors.delay + device.lag
    return controller


def declared_parameters(config: Config, device: Device) -> dict[str, Parameter]:
    if not (_class_of(config.controller) and device.motors):
        return {}
    controller = build(config, device)
    with blaming("The controller"):
        declared = dict(controller.parameters())
        if not all(isinstance(name, str) and isinstance(each, Parameter) for name, each in declared.items()):
            raise ExoError("parameters() must return a dict of exo.Parameter(default, low, high) by name.")
    return declared


def parameter_values(config: Config, device: Device) -> dict[str, float]:
    """Those of a motor that is not fitted are left out, so that one file serves any of the device's forms."""
    declared = declared_parameters(config, device)
    given = parse_pairs("controller_parameters", config.controller_parameters)
    if given and not declared:
        raise ExoError(f"controller_parameters names {next(iter(given))}, but {config.controller} has no parameters.")
    if given.keys() - declared.keys():
        possible = declared_parameters(config, EVERY_MOTOR)
        if strangers := given.keys() - declared.keys() - possible.keys():
            raise unknown(f"parameter of {config.controller}:", min(strangers), declared)
    defaults = asset_folder("data") / "controllers" / f"{config.controller}.toml"
    if config.controller in BUILT_IN and defaults.is_file():
        given = dict(ControllerParameters.load(defaults).parameters) | given
    values = {name: float(given.get(name, parameter.default)) for name, parameter in declared.items()}
    for name, value in values.items():
        check_range(f"The controller's {name}", value, declared[name].low, declared[name].high)
    return values


def _is_toml(name: str) -> bool:
    return name.lower().endswith(".toml")


def _class_of(name: str) -> type[Controller] | None:
    """None for the learned agent, and for a trained policy."""
    if not is_code(name):
        return BUILT_IN.get(name)
    given = load_code(name, "controller")
    if isinstance(given, type) and not issubclass(given, Controller):
        raise ExoError(f"{name} must be a subclass of exo.Controller, or a function from observations to actions.")
    return given if isinstance(given, type) else None


def _in_full(name: str, reward: str) -> str:
    """A preset's agent is that of the body which goes with the reward, so it waits until that is known."""
    if name == "learned" or name in BUILT_IN or (name in preset_files() and reward == "auto"):
        return name
    if is_code(name):
        return permit(name, "controller")
    path = Path(name).expanduser().absolute()
    if (run := Layout(path)).config.is_file():
        path = run.controller() if run.controller().is_file() else run.best("assisted")
    elif name in preset_files():
        path = bundle_path(name, "assisted", everyday=True)
        path = path if reward == "natural" and path.is_file() else bundle_path(name, "assisted")
    elif is_onnx(name):
        return str(path)
    elif not is_agent(name):
        forms = "Or give FILE.py:NAME, an .onnx file, a .toml of parameters, a preset, a run or its .safetensors."
        raise ExoError(f"{unknown('controller', name, ['learned', *BUILT_IN])} {forms}")
    if not (is_agent(name) or path.is_file()):
        raise ExoError(f"{name} holds no trained exo agent, so it cannot be the controller.")
    _load_agent(path)
    return str(path)


def _load_agent(path: Path) -> Policies:
    policies = Policies.load(path)
    if "exo" not in policies.weights:
        raise ExoError(f"{path} holds no trained exo agent, so it cannot be the controller.")
    return policies
