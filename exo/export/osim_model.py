"""Write a walker as an OpenSim model, with the same segments, hinges and muscles, and its impairments applied.

The muscles are Millard's, with curves shaped after the walker's own. They run through points that are fitted to the
polynomials which give the walker's muscle lengths. Each joint that the device acts on has a `CoordinateActuator`, whose
control is its torque. In this file, `skeleton` is the walker's MuJoCo model, and `osim_model` is what is being written.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from exo.body.body import GROUPS, Body, Muscle, sideless
from exo.body.kinematics import sole_geoms
from exo.body.model import IMPAIRMENTS, Model
from exo.body.osim.geometry import PELVIS, PathFitter, PathPoint
from exo.body.osim.library import TO_OPENSIM, load_opensim
from exo.config.motion import PELVIS_ANGLES, PELVIS_POSITION

ROOT_AXES = ((0, -1, 0), (1, 0, 0), (0, 0, 1))
"""The axis of each of `PELVIS_ANGLES`: forward, left, up."""
ROOT_LIMIT = 1e4
"""The range of the pelvis's six coordinates to either side of 0, in radians or metres: in effect, no limit."""
SHORTEST_TENDON_M = 0.005
"""MuJoCo allows a negative slack length, and OpenSim does not. A tendon is lengthened to this, and its path alike."""
FIBRE_DAMPING = 0.01
"""The walker's fibres have no damping, but OpenSim needs some to let activation reach 0."""
MIN_PASSIVE_FORCE = 0.01
"""The least factor on a passive curve that is written, since Millard's cannot be flat."""
BONE_RADIUS_M = 0.02
"""The radius of the cylinders that are drawn for bones."""
TRUNK_RADIUS_M = 6 * BONE_RADIUS_M
"""The radius of the spheres that are drawn for the pelvis and the torso."""


def opensim_model(
    model: Model,
    activation_times: tuple[float, float],
    added_masses: Mapping[str, float],
    motors: Mapping[str, float],
    slope_deg: float = 0.0,
    skeleton: mujoco.MjModel | None = None,
    angles: np.ndarray | None = None,
) -> Any:
    """Return the walker as an `opensim.Model`.

    Args:
        model: The walker, with its impairments.
        activation_times: A healthy muscle's time constants of activation and of deactivation, in seconds.
        added_masses: The kilograms that a device or a load adds to each segment, by the segment's name.
        motors: The device's greatest torque in Nm at each coordinate that it acts on.
        slope_deg: The slope of the ground, which is written as a tilt of gravity.
        skeleton: A skeleton to use in place of the body's own. Its gravity is changed.
        angles: A motion's radians, of shape (frame, coordinate). The paths are fitted over it as well as over gait.
    """
    body = model.affected_body
    osim_model = load_opensim().Model()
    osim_model.setName(re.sub(r"[^\w-]+", "_", model.name) or "model")  # OpenSim crashes on / \\ * +
    osim_model.set_credits(f"Written by exo, with path points fitted to the polynomials of this body. {body.credit}")
    if skeleton is None:
        skeleton = mujoco.MjModel.from_xml_string(body.skeleton)
    slope = math.radians(slope_deg)
    skeleton.opt.gravity = skeleton.opt.gravity[2] * np.array([math.sin(slope), 0, math.cos(slope)])
    _add_skeleton(osim_model, skeleton, added_masses)
    osim_model.finalizeFromProperties()
    _add_muscles(osim_model, model, skeleton, activation_times, PathFitter(body, angles))
    _add_groups(osim_model, body)
    _add_tissues(osim_model, body)
    _add_motors(osim_model, motors)
    osim_model.finalizeConnections()
    return osim_model


def opensim_muscle(muscle: Muscle) -> Any:
    """Return the muscle as one of Millard et al. (2013), with no path yet.

    The numbers in its curves were fitted by least squares to the shapes of MuJoCo's.
    """
    opensim = load_opensim()
    pennation = 0
    millard = opensim.Millard2012EquilibriumMuscle(
        muscle.name, muscle.max_force, muscle.optimal_length, muscle.slack_length, pennation
    )
    millard.set_appliesForce(muscle.max_force > 0)
    millard.set_max_contraction_velocity(muscle.max_speed)
    millard.set_fiber_damping(FIBRE_DAMPING)
    millard.set_minimum_activation(0)

    width_below = 1 - muscle.shortest
    width_above = muscle.longest - 1
    active_curve = opensim.ActiveForceLengthCurve(
        1 - 0.89 * width_below,  # the shortest active length
        min(1 - 0.15 * width_below, 0.9),  # where the steep rise ends, before OpenSim's plateau at 0.95
        1 + width_above,  # the longest active length
        0.57 / width_below,  # the slope of the shallow rise
        0,  # the least force
    )
    millard.setActiveForceLengthCurve(active_curve)
    velocity_curve = opensim.ForceVelocityCurve(
        0,  # the slope at the top speed of shortening
        0.34,  # the slope near that speed
        1.84,  # the slope at rest
        0,  # the slope at the top speed of lengthening
        0.001,  # the slope near that speed
        muscle.eccentric_force,
        0.69,  # the curviness in shortening
        0.92,  # the curviness in lengthening
    )
    millard.setForceVelocityCurve(velocity_curve)
    fibre_strain = _strain_at_peak_force(muscle)
    passive_curve = opensim.FiberForceLengthCurve(
        0,  # the strain at which force begins
        fibre_strain,
        0.6 / fibre_strain,  # the stiffness at low force
        1.5 / fibre_strain,  # the stiffness at the peak isometric force
        0.3,  # the curviness
    )
    millard.setFiberForceLengthCurve(passive_curve)
    millard.set_ignore_tendon_compliance(not muscle.tendon_stretch)
    if muscle.tendon_stretch:
        tendon_strain = muscle.tendon_stretch / muscle.slack_length
        tendon_curve = opensim.TendonForceLengthCurve(
            tendon_strain,
            1.02 / tendon_strain,  # the stiffness at the peak isometric force, which makes it all but linear
            0.05,  # the force at which the toe region ends
            0.5,  # the curviness
        )
        millard.setTendonForceLengthCurve(tendon_curve)
    return millard


def _strain_at_peak_force(muscle: Muscle) -> float:
    """Return the fibre's strain at which its passive force equals its peak isometric force.

    MuJoCo's curve is a parabola up to a value of 0.5, halfway to the longest active length, and then a straight line.
    """
    curve_value = 1 / max(muscle.passive_force, MIN_PASSIVE_FORCE)
    stretch = math.sqrt(2 * curve_value) if curve_value < 0.5 else curve_value + 0.5
    return (muscle.longest - 1) / 2 * stretch


def _add_muscles(
    osim_model: Any, model: Model, skeleton: mujoco.MjModel, activation_times: tuple[float, float], fitter: PathFitter
) -> None:
    """Add each muscle, weakened, slowed and shortened as the model says."""
    activation_s, deactivation_s = activation_times
    for index, muscle in enumerate(model.affected_body.muscles):
        strength, slowing, shortening = (float(model.knobs[kind][index]) for kind in IMPAIRMENTS)
        slack_length = muscle.slack_length - shortening * muscle.optimal_length
        extra_length = max(0.0, SHORTEST_TENDON_M - slack_length)
        impaired = replace(muscle, max_force=strength * muscle.max_force, slack_length=slack_length + extra_length)
        millard = opensim_muscle(impaired)
        millard.set_activation_time_constant(slowing * activation_s)
        millard.set_deactivation_time_constant(slowing * deactivation_s)
        _add_path(millard, fitter.fit(muscle, extra_length), osim_model, skeleton)
        osim_model.addForce(millard)


def _add_path(osim_muscle: Any, points: list[PathPoint], osim_model: Any, skeleton: mujoco.MjModel) -> None:
    opensim = load_opensim()
    for number, point in enumerate(points, 1):
        osim_point = opensim.MovingPathPoint() if point.coordinate else opensim.PathPoint()
        osim_point.setName(f"{osim_muscle.getName()}-P{number}")
        osim_body = osim_model.getBodySet().get(skeleton.body(point.segment).name)
        osim_point.updSocket("parent_frame").setConnecteePath(osim_body.getAbsolutePathString())
        if point.coordinate:
            coordinate_path = osim_model.getCoordinateSet().get(point.coordinate).getAbsolutePathString()
            for axis, coefficients in zip("xyz", TO_OPENSIM @ point.coefficients.T, strict=True):
                highest_power_first = opensim.Vector(coefficients[::-1].tolist())
                getattr(osim_point, f"set_{axis}_location")(opensim.PolynomialFunction(highest_power_first))
                osim_point.updSocket(f"{axis}_coordinate").setConnecteePath(coordinate_path)
        else:
            osim_point.setLocation(_vec3(point.position))
        osim_muscle.updGeometryPath().updPathPointSet().cloneAndAppend(osim_point)


def _add_groups(osim_model: Any, body: Body) -> None:
    for group in GROUPS:
        osim_model.updForceSet().addGroup(group)
        for muscle in body.muscles:
            if group in muscle.groups:
                osim_model.updForceSet().addObjectToGroup(group, muscle.name)


def _add_tissues(osim_model: Any, body: Body) -> None:
    """Add the passive moments of ligaments, contractures and prostheses."""
    for index, tissue in enumerate(body.tissues):
        if tissue.coupled:  # OpenSim's expressions know one coordinate, so tissue across two joints is left out
            continue
        angle = f"(q-({tissue.end}))"
        moment = f"{tissue.moment}*exp({tissue.rate}*{angle})-{tissue.stiffness}*{angle}"
        force = load_opensim().ExpressionBasedCoordinateForce(tissue.coordinate, moment)
        force.setName(f"tissue{index}_{tissue.coordinate}")
        osim_model.addForce(force)


def _add_motors(osim_model: Any, torque_limits: Mapping[str, float]) -> None:
    for coordinate, limit in torque_limits.items():
        motor = load_opensim().CoordinateActuator(coordinate)
        motor.setName(f"exo_{coordinate}")
        motor.setOptimalForce(1)  # so that its control is its torque
        motor.setMinControl(-limit)
        motor.setMaxControl(limit)
        osim_model.addForce(motor)


def _add_skeleton(osim_model: Any, skeleton: mujoco.MjModel, added_masses: Mapping[str, float]) -> None:
    """Add gravity, and a body and a joint for each segment."""
    opensim = load_opensim()
    osim_model.setGravity(_vec3(skeleton.opt.gravity))
    osim_bodies = [osim_model.getGround()]  # by the skeleton's index
    for index in range(PELVIS, skeleton.nbody):
        segment = skeleton.body(index)
        # An added mass is spread as the segment's own is, as in the simulation.
        scale = 1 + added_masses.get(segment.name, 0) / segment.mass[0]
        principal_axes = TO_OPENSIM @ Rotation.from_quat(segment.iquat, scalar_first=True).as_matrix()
        matrix = scale * principal_axes * segment.inertia @ principal_axes.T
        inertia = opensim.Inertia(*np.diag(matrix), matrix[0, 1], matrix[0, 2], matrix[1, 2])
        osim_body = opensim.Body(segment.name, scale * segment.mass[0], _vec3(segment.ipos), inertia)
        osim_bodies.append(osim_body)
        osim_model.addBody(osim_body)
        if index == PELVIS:
            osim_model.addJoint(_root_joint(skeleton, osim_bodies[0], osim_body))
        else:
            osim_model.addJoint(_hinged_joint(skeleton, segment, osim_bodies[segment.parentid[0]], osim_body))
    _add_shapes(osim_bodies, skeleton)


def _root_joint(skeleton: mujoco.MjModel, ground: Any, pelvis: Any) -> Any:
    """Return the free joint between the ground and the pelvis. By default it stands the feet on the ground."""
    ranges = dict.fromkeys((*PELVIS_ANGLES, *PELVIS_POSITION), (-ROOT_LIMIT, ROOT_LIMIT))
    joint = _custom_joint("ground_pelvis", ground, pelvis, skeleton.body(PELVIS).pos, list(ROOT_AXES), ranges)
    standing = mujoco.MjData(skeleton)
    mujoco.mj_kinematics(skeleton, standing)
    soles = sole_geoms(skeleton)
    standing_height = (skeleton.geom_size[soles, 0] - standing.geom_xpos[soles, 2]).max()
    joint.upd_coordinates(list(ranges).index("pelvis_ty")).setDefaultValue(standing_height)
    return joint


def _hinged_joint(skeleton: mujoco.MjModel, segment: Any, parent: Any, child: Any) -> Any:
    """Return the joint that a segment hangs from, named as in `hip_r` or `lumbar`, with a coordinate for each hinge."""
    hinges = [skeleton.joint(segment.jntadr[0] + offset) for offset in range(segment.jntnum[0])]
    side_suffix = segment.name.removeprefix(sideless(segment.name))
    name = hinges[0].name.partition("_")[0] + side_suffix
    axes = [hinge.axis for hinge in hinges]
    while len(axes) < 3:  # OpenSim wants three that are not parallel, even if it uses only one
        perpendicular = np.linalg.svd(axes).Vh[-1]
        axes.append(perpendicular)
    return _custom_joint(name, parent, child, segment.pos, axes, {hinge.name: hinge.range for hinge in hinges})


def _custom_joint(
    name: str, parent: Any, child: Any, position: np.ndarray, axes: list[Any], ranges: Mapping[str, Any]
) -> Any:
    """Return an `opensim.CustomJoint` at `position` in the parent body.

    Each coordinate in `ranges` has its lowest and highest value there. The first three turn about the three `axes`, and
    any others slide along OpenSim's x, y and z.
    """
    opensim = load_opensim()
    transform = opensim.SpatialTransform()
    for index, axis in enumerate(axes):
        transform.updTransformAxis(index).setAxis(_vec3(axis))
    for index, coordinate in enumerate(ranges):
        transform.updTransformAxis(index).append_coordinates(coordinate)
        transform.updTransformAxis(index).set_function(opensim.LinearFunction())
    zero = opensim.Vec3(0)
    joint = opensim.CustomJoint(name, parent, _vec3(position), zero, child, zero, zero, transform)
    joint.finalizeFromProperties()  # which makes its coordinates
    for index, (low, high) in enumerate(ranges.values()):
        joint.upd_coordinates(index).setRangeMin(low)
        joint.upd_coordinates(index).setRangeMax(high)
    return joint


def _add_shapes(osim_bodies: list[Any], skeleton: mujoco.MjModel) -> None:
    """Add spheres for the soles and the trunk, and cylinders for bones. OpenSim's GUI draws no body without them."""
    opensim = load_opensim()
    up = np.array([0, 0, 1])
    for sole in map(skeleton.geom, sole_geoms(skeleton).ravel()):
        _attach_shape(osim_bodies[sole.bodyid[0]], opensim.Sphere(sole.size[0]), sole.pos, up)
    for segment in map(skeleton.body, range(PELVIS, skeleton.nbody)):
        if segment.name == sideless(segment.name):
            _attach_shape(osim_bodies[segment.id], opensim.Sphere(TRUNK_RADIUS_M), segment.ipos, up)
    for segment in map(skeleton.body, range(PELVIS + 1, skeleton.nbody)):
        bone = segment.pos  # from its parent's joint to its own
        cylinder = opensim.Cylinder(BONE_RADIUS_M, np.linalg.norm(bone) / 2)
        _attach_shape(osim_bodies[segment.parentid[0]], cylinder, bone / 2, bone)


def _attach_shape(osim_body: Any, shape: Any, centre: np.ndarray, direction: np.ndarray) -> None:
    """Draw a shape on a body, with its long axis along `direction`."""
    opensim = load_opensim()
    name = f"shape{osim_body.getPropertyByName('components').size()}"
    frame = opensim.PhysicalOffsetFrame(name, osim_body, opensim.Transform(_vec3(centre)))
    rotation = Rotation.align_vectors([TO_OPENSIM @ direction], [[0, 1, 0]])[0]
    frame.set_orientation(opensim.Vec3(*rotation.as_euler("XYZ")))
    frame.attachGeometry(shape)
    osim_body.addComponent(frame)


def _vec3(vector: Any) -> Any:
    """Return a vector that is forward, left and up as an `opensim.Vec3` in OpenSim's axes."""
    return load_opensim().Vec3(*(TO_OPENSIM @ vector))
