"""Find what commands the device, from the names in the settings, and check that the user named any code that runs.

A controller is the learned agent, a built-in one, a user's class or function, an ONNX file, or a frozen exo agent. A
user's code runs only once they have named it themselves: a name that comes from a file alone is refused.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from exo.agents import Policy
from exo.body.body import Body
from exo.body.presets import preset_files
from exo.config import Config, parse_pairs
from exo.config.settings import changed
from exo.device.controllers.baselines import Feedback, Spline
from exo.device.controllers.controller import Controller, Parameter, Zero
from exo.device.controllers.parameters import ControllerParameters
from exo.device.controllers.policy import ControllerPolicy
from exo.device.controllers.power import AtPower
from exo.device.controllers.profile import Profile
from exo.device.controllers.proportional import Moment, Myoelectric
from exo.device.device import Device
from exo.device.parts import COORDINATES, Motor
from exo.device.sensors import electrodes_by_action
from exo.envs.env import WalkingEnv
from exo.errors import ExoError, check_range, unknown
from exo.files import asset_folder
from exo.recording.layout import Layout
from exo.setup.devices import device_of
from exo.setup.external import ExternalPolicy, is_onnx
from exo.setup.policies import Policies, bundle_path
from exo.user_code import blaming, check_named, is_code, load_code, permit, short_name

BUILT_IN = {
    "zero": Zero,
    "profile": Profile,
    "spline": Spline,
    "feedback": Feedback,
    "moment": Moment,
    "emg": Myoelectric,
}
EVERY_MOTOR = Device(motor=tuple(Motor(joint=joint, torque=(40,)) for joint in COORDINATES))  # type: ignore[arg-type]
"""A device with a motor at every joint, on which a controller declares every parameter that it can have."""


def fixed_controller(config: Config, condition: str, env: WalkingEnv) -> Policy | None:
    """Return the policy of a condition's device, or None if it has no motors, or the learned agent commands them."""
    device = env.task.motorised
    if not device:
        return None
    if condition == "zero_torque":
        config = replace(config, controller="zero", controller_parameters=(), frozen_walker=False)
    elif condition != "assisted":
        return None
    elif device.control.power and not _class_of(config.controller):
        raise ExoError(f"control.power scales a written controller, such as profile, and {config.controller} is none.")
    elif config.controller == "learned":
        return None
    if is_agent(config.controller):
        return _load_agent(Path(config.controller)).actor("exo", env)
    if not _class_of(config.controller):
        return ExternalPolicy(config.controller, "exo", env)
    values = parameter_values(config, device)
    policy = ControllerPolicy(build(config, device, env.task.body), values, env.spec("exo"), env.bodies.masses)
    policy.act(env.observe("exo")[0])  # a mistake in it shows before any work starts
    policy.reset(env.bodies.everyone)
    return policy


def with_controller(config: Config, device_file: Mapping[str, Any]) -> Config:
    """Return whole settings with the controller and the terms named in full, and a value for each of its parameters.

    A frozen exo agent also sets which sensor readings there are, since its network fits only those that it had.
    """
    config = _with_full_names(config)
    if is_agent(config.controller):
        agent = _load_agent(Path(config.controller))
        config = changed(config, agent.reading)
        if not agent.settings.get("exo.dropout"):
            config = changed(config, {"exo.dropout": 0})
    values = parameter_values(config, device_of(device_file, config.exo))
    return replace(config, controller_parameters=ControllerParameters(config.controller, values).pairs)


def overridden(stored: Config, changes: Mapping[str, Any]) -> Config:
    """Return settings that were read from a file, under the user's changes. Code that the file alone names is refused.

    A term that is given takes the place of the stored one of its name, or else is added. The stored parameters of a
    controller stay only while it does.
    """
    given_terms = Config(terms=changes.get("terms", ())).terms
    by_short_name = {short_name(name): permit(name, "terms") for name in given_terms}
    terms = [by_short_name.get(short_name(name), name) for name in stored.terms]
    check_named(terms, "terms")
    terms += [name for name in given_terms if short_name(name) not in map(short_name, stored.terms)]
    if is_code(stored.controller) and "controller" not in changes:
        check_named([stored.controller], "controller")

    frozen = stored.frozen_walker and changes.get("controller", "learned") == "learned"
    config = changed(stored, {"controller_parameters": (), "frozen_walker": frozen, **changes, "terms": terms})
    return _with_full_names(config, stored.controller_parameters if same(stored.controller, config.controller) else ())


def named_again(stored: Config, device_file: Mapping[str, Any], controller: Any = None, terms: Any = None) -> Config:
    """Return the settings of a run or a search that goes on, with its own code wherever the user says that now lies."""
    named = {"terms": terms or ()}
    if controller:
        name = Config(controller=controller).controller
        if not same(name, stored.controller):
            raise ExoError(f"controller is {name}, but this run must go on with its own, {stored.controller}.")
        named["controller"] = controller
    config = with_controller(overridden(stored, named), device_file)
    if added := config.terms[len(stored.terms) :]:
        raise ExoError(f"terms has {added[0]}, but this run must go on with its own.")
    return config


def with_kept_agent(config: Config, folder: Path) -> Config:
    """Return the settings with the copy in a run's folder in place of a frozen agent's own file."""
    copy = Layout(folder.absolute()).controller(Path(config.controller).suffix)
    return replace(config, controller=str(copy)) if copy.is_file() else config


def same(one: str, other: str) -> bool:
    """Return whether two names are of one controller. A user's is the same wherever its file has moved."""
    return one == other or (is_code(one) and is_code(other) and short_name(one) == short_name(other))


def is_agent(name: str) -> bool:
    """Return whether a controller's full name is that of a frozen exo agent."""
    return name.endswith(".safetensors")


def build(config: Config, device: Device, body: Body) -> Controller:
    """Return the settings' controller, which must be a class, ready to command this device on this body."""
    controller = _instance(config, device)
    controller.electrodes = electrodes_by_action(body, device)
    if not device.control.power or isinstance(controller, Zero):
        return controller
    if isinstance(controller, Moment):
        raise ExoError("control.power could raise moment's share until its torque feeds itself. Set the share alone.")
    return AtPower(controller, device.control.power)


def _instance(config: Config, device: Device) -> Controller:
    """Return an instance of the settings' controller that knows the device's motors."""
    controller_class, timestep = _class_of(config.controller), config.walker.timestep
    assert controller_class
    period_s = max(1, round(1 / device.control.frequency / timestep)) * timestep
    with blaming("The controller"):
        controller = controller_class(tuple(device.motors), period_s, device.max_torque)
    controller.limits = {name: motor.limits for name, motor in device.motors.items()}
    controller.latency = device.sensors.delay + device.lag
    if config.task.on_stairs:
        controller.first_stride_s = 2 * 60 / config.task.figures["cadence"]
    return controller


def declared_parameters(config: Config, device: Device) -> dict[str, Parameter]:
    """Return the parameters that the settings' controller has on this device, by name."""
    if not (_class_of(config.controller) and device.motors):
        return {}
    controller = _instance(config, device)
    with blaming("The controller"):
        declared = dict(controller.parameters())
        if not all(isinstance(name, str) and isinstance(value, Parameter) for name, value in declared.items()):
            raise ExoError("parameters() must return a dict of exo.Parameter(default, low, high) by name.")
    return declared


def parameter_values(config: Config, device: Device) -> dict[str, float]:
    """Return the value of each of the controller's parameters: the given one, or else its default.

    Those of a motor that is not fitted are left out, so that one file serves any of the device's forms.
    """
    declared = declared_parameters(config, device)
    given = parse_pairs("controller_parameters", config.controller_parameters)
    if given and not declared:
        raise ExoError(f"controller_parameters names {next(iter(given))}, but {config.controller} has no parameters.")
    undeclared = given.keys() - declared.keys()
    if undeclared and (impossible := undeclared - declared_parameters(config, EVERY_MOTOR).keys()):
        raise unknown(f"parameter of {config.controller}:", min(impossible), declared)
    tuned_file = asset_folder("data") / "controllers" / f"{config.controller}.toml"
    if config.controller in BUILT_IN and tuned_file.is_file():
        given = dict(ControllerParameters.load(tuned_file).parameters) | given
    values = {name: float(given.get(name, parameter.default)) for name, parameter in declared.items()}
    for name, value in values.items():
        check_range(f"The controller's {name}", value, declared[name].low, declared[name].high)
    return values


def _with_full_names(config: Config, earlier_parameters: Sequence[str] = ()) -> Config:
    """Return the settings with the controller and the terms named in full, and any file of parameters read.

    The settings' own parameters go on top of the `earlier_parameters`.
    """
    name, layers = config.controller, [earlier_parameters, config.controller_parameters]
    if _is_toml(name):
        file = name
        name = ControllerParameters.load(Path(file).expanduser()).controller
        if is_code(name):
            check_named([name], "controller", file, f" --controller-parameters {file}")
        layers.insert(0, [file])
    name = _full_name(name, config.body)
    values: dict[str, float] = {}
    for layer in layers:
        for file in filter(_is_toml, layer):
            tuned = ControllerParameters.load(Path(file).expanduser())
            if not same(tuned.controller, name):
                raise ExoError(f"{file} holds parameters of {tuned.controller}, but the controller is {name}.")
            values |= tuned.parameters
        values |= parse_pairs("controller_parameters", [entry for entry in layer if not _is_toml(entry)])
    terms = tuple(permit(term, "terms") for term in config.terms)
    return replace(config, controller=name, controller_parameters=ControllerParameters(name, values).pairs, terms=terms)


def _is_toml(name: str) -> bool:
    return name.lower().endswith(".toml")


def _class_of(name: str) -> type[Controller] | None:
    """Return a controller's class, or None for the learned agent and for a policy that is already trained."""
    if not is_code(name):
        return BUILT_IN.get(name)
    loaded = load_code(name, "controller")
    if not isinstance(loaded, type):
        return None
    if not issubclass(loaded, Controller):
        raise ExoError(f"{name} must be a subclass of exo.Controller, or a function from observations to actions.")
    return loaded


def _full_name(name: str, body: str | None) -> str:
    """Return a controller's name with its path in full. A preset has an agent for each `body`, so it waits for one."""
    if name == "learned" or name in BUILT_IN or (name in preset_files() and body is None):
        return name
    if is_code(name):
        return permit(name, "controller")
    path = Path(name).expanduser().absolute()
    run = Layout(path)
    if run.config.is_file():
        path = run.controller() if run.controller().is_file() else run.best("assisted")
    elif name in preset_files():
        paths = [bundle_path(name, "assisted", kind) for kind in (body or "everyday", "former", "rigid")]
        path = next(filter(Path.is_file, paths), paths[0])  # an agent can serve another body than its own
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
