"""Made-up motions with known answers, in each format."""

import mujoco
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import binary_erosion
from scipy.spatial.transform import Rotation

from exo.body.kinematics import sole_geoms
from exo.setup.models import load_model


def made_up_walk(seconds=2.5, stride=1.2, rate=50):
    """Degrees. The knees peak at 60."""
    time = np.arange(round(seconds * rate) + 1) / rate
    columns = {"time": time}
    for side, lag in (("r", 0), ("l", 0.5)):
        turn = 2 * np.pi * (time / stride + lag)
        columns[f"hip_flexion_{side}"] = 8 + 20 * np.cos(turn)
        columns[f"knee_angle_{side}"] = 5 + 55 * ((1 + np.cos(turn - 1.5 * np.pi)) / 2) ** 4
        columns[f"ankle_angle_{side}"] = 6 * np.sin(turn - 1)
    return pd.DataFrame(columns).round(4)


def as_bvh(
    table,
    names=("{Side}UpLeg", "{Side}Leg", "{Side}Foot"),
    orders=("ZXY",) * 4,
    axes="zxy",
    unit=0.01,
    six_channels=(),
    root=None,
    heading=0,
):
    """A rig that plays a table's angles. `axes` are the file's forward, left and up. `root` goes above the pelvis."""
    basis = np.eye(3)[:, ["xyz".index(axis) for axis in axes]]
    zero = 0 * table.time.to_numpy()
    head, columns = ["HIERARCHY"], []

    def pitch(degrees):
        return Rotation.from_rotvec(np.outer(degrees, basis[:, 1]), degrees=True)

    def vector(metres):
        return " ".join(f"{value:.6f}" for value in basis @ metres / unit)

    def begin(kind, name, offset, order, turn, place=None):
        channels = [f"{axis}position" for axis in "XYZ" if place is not None] + [f"{axis}rotation" for axis in order]
        head.extend(
            [f"{kind} {name}", "{", f"OFFSET {vector(offset)}", f"CHANNELS {len(channels)} {' '.join(channels)}"]
        )
        columns.extend([] if place is None else (np.broadcast_to(place, (len(zero), 3)) @ basis.T / unit).T)
        columns.extend(turn.as_euler(order, degrees=True).T)

    if root:
        head.extend([f"ROOT {root}", "{", "OFFSET 0 0 0", "CHANNELS 0"])
    facing = Rotation.from_euler("z", heading, degrees=True)
    path = facing.apply(np.column_stack([table.get("pelvis_tx", zero), zero, table.get("pelvis_ty", zero + 0.9)]))
    turn = Rotation.from_rotvec(basis[:, 2] * heading, degrees=True) * pitch(-table.get("pelvis_tilt", zero))
    begin("JOINT" if root else "ROOT", "Hips", [0.3, 0, 0.9], orders[0], turn, path)
    for side, across in (("Left", 0.09), ("Right", -0.09)):
        letter = side[0].lower()
        bends = (-table[f"hip_flexion_{letter}"], table[f"knee_angle_{letter}"], -table[f"ankle_angle_{letter}"])
        for bone, offset in enumerate(([0, across, 0], [0, 0, -0.42], [0, 0, -0.41])):
            name = names[bone].format(Side=side, S=side[0], s=letter, n=int(letter == "r"))
            begin("JOINT", name, offset, orders[bone + 1], pitch(bends[bone]), offset if bone in six_channels else None)
        head.extend(["End Site", "{", f"OFFSET {vector([0.15, 0, -0.06])}", "}", "}", "}", "}"])
    head.extend(["}"] * (2 if root else 1) + ["MOTION", f"Frames: {len(zero)}", f"Frame Time: {table.time[1]}"])
    return "\n".join(head + [" ".join(f"{value:.5f}" for value in row) for row in np.transpose(columns)]) + "\n"


def as_storage(table, header="inDegrees=yes"):
    return f"Coordinates\n{header}\nendheader\n" + table.to_csv(sep="\t", index=False)


def as_vicon(table):
    joints = {"Hip": "hip_flexion", "Knee": "knee_angle", "Ankle": "ankle_angle"}
    columns = {f"Ann:{s.upper()}{joint}Angles": f"{name}_{s}" for s in "lr" for joint, name in joints.items()}
    lines = ["Model Outputs", f"{1 / table.time[1]:g}", ",," + ",,,".join(columns) + ",,"]
    lines += ["Frame,Sub Frame" + ",X,Y,Z" * 6, "," + ",deg" * 18]
    lines += [f"{i + 1},0," + ",".join(f"{row[name]},0,0" for name in columns.values()) for i, row in table.iterrows()]
    return "\n".join([*lines, "", "Trajectories", "50", ",,Ann:LASI,,", "Frame,Sub Frame,X,Y,Z", "1,0,1,2,3", ""])


@pytest.fixture(scope="session")
def make_walk():
    return made_up_walk


@pytest.fixture
def walk():
    return made_up_walk()


@pytest.fixture(scope="session")
def formats():
    return {"csv": lambda table: table.to_csv(index=False), "sto": as_storage, "bvh": as_bvh, "vicon": as_vicon}


@pytest.fixture
def save(tmp_path):
    def write(text, name="motion.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def assert_reads_as():
    def check(motion, table, within=1e-3):
        np.testing.assert_allclose(motion.time, table.time, atol=1e-6)
        for name in (name for name in table if name.endswith(("_r", "_l", "_tilt"))):
            np.testing.assert_allclose(np.degrees(motion.angles[name]), table[name], atol=within, err_msg=name)

    return check


@pytest.fixture(scope="session")
def body():
    return load_model("benjasim_rigid").body


@pytest.fixture(scope="session")
def assert_physical():
    """Judge a reference by MuJoCo's own account of each frame, as a reset into it would."""

    def check(reference, body):
        model, frames = mujoco.MjModel.from_xml_string(body.skeleton), reference.frames
        data, step = mujoco.MjData(model), reference.duration / (len(frames.angles) - 1)
        poses = np.hstack([frames.position, frames.orientation, frames.angles])
        heights, velocities = [], []
        for pose, speeds in zip(poses, np.hstack([frames.velocity, frames.spin, frames.speeds]), strict=True):
            data.qpos[:], data.qvel[:] = pose, speeds
            mujoco.mj_forward(model, data)
            mujoco.mj_subtreeVel(model, data)
            heights.append((data.geom_xpos[:, 2] - model.geom_size[:, 0])[sole_geoms(model)].min(axis=1))
            velocities.append(data.subtree_linvel[1].copy())
        assert np.min(heights) > -0.01
        assert np.max(heights * frames.contacts) < 0.025
        assert ((frames.angles >= model.jnt_range[1:, 0]) & (frames.angles <= model.jnt_range[1:, 1])).all()
        assert ((frames.orientation[1:] * frames.orientation[:-1]).sum(axis=1) > 0.99).all()
        assert Rotation.from_quat(frames.orientation[0], scalar_first=True).apply([0, 1, 0])[1] > 0.95
        np.testing.assert_allclose(np.trapezoid(frames.velocity, dx=step, axis=0), reference.stride, atol=0.02)
        aloft = binary_erosion(frames.contacts.max(axis=1) == 0, iterations=3)
        if aloft.any():
            falling = np.gradient(velocities, step, axis=0)[aloft]
            assert np.median(np.linalg.norm(falling - [0, 0, -9.81], axis=1)) < 0.3

    return check
