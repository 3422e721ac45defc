import numpy as np
import pandas as pd
import pytest

from exo.config.motion import Hints
from exo.errors import ExoError
from exo.motion.reading.formats import read_motion
from exo.motion.reading.storage import read_storage


def warnings(motion):
    return " ".join(note for note in motion.notes if note.startswith("Warning:"))


def in_radians(table):
    return np.radians(table).assign(time=table.time)


SAVED = {
    "semicolons": lambda table: table.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": lambda table: table.to_csv(index=False, decimal=",", quoting=1),
    "tabs": lambda table: table.to_csv(index=False, sep="\t"),
    "aligned": lambda table: table.to_string(index=False),
    "title": lambda table: "Gait lab, trial 3\nMass,71\n\n" + table.to_csv(index=False),
    "capitals": lambda table: table.rename(columns=str.upper).to_csv(index=False),
    "padding and empty rows": lambda table: table.to_csv(index=False).replace(",", " , ").replace("\n", "\r\n\r\n"),
    "row numbers": lambda table: table.to_csv(),
    "fenced": lambda table: f"```csv\n{table.to_csv(index=False)}```\n",
    "units row": lambda table: table.to_csv(index=False).replace("\n", "\ns" + ",deg" * 6 + "\n", 1),
    "milliseconds": lambda table: table.assign(time=table.time * 1000).to_csv(index=False).replace("time", "t (ms)"),
    "radians": lambda table: in_radians(table).to_csv(index=False),
}


@pytest.mark.parametrize("style", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(style, walk, save, assert_reads_as):
    assert_reads_as(read_motion(save(SAVED[style](walk))), walk)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_clinics_labels_and_signs(encoding, walk, save, assert_reads_as):
    labels = ["Hip Flexion", "Knee Extension", "Ankle Plantarflexion"]
    names = ["Time (s)"] + [f"{side} {label} (°)" for side in ("Right", "Left") for label in labels]
    text = (walk * [1, 1, -1, -1, 1, -1, -1]).set_axis(names, axis=1).to_csv(index=False)
    assert_reads_as(read_motion(save(text, encoding=encoding)), walk)


def test_whole_seconds_among_decimals_under_a_decimal_comma(make_walk, save, assert_reads_as):
    walk = make_walk(0.5, rate=200)
    walk["time"] += 3
    text = walk.to_csv(index=False, sep=";", decimal=",", float_format="%g")
    assert "\n3;" in text and "\n3,005;" in text
    assert_reads_as(read_motion(save(text)), walk)


@pytest.mark.parametrize(
    ("header", "radians", "warned"),
    [
        ("inDegrees=no", True, False),
        ("inDegrees=no\nAngles are in degrees.", False, True),
        ("version=1", False, True),
        ("inDegrees=yes", True, True),
    ],
)
def test_the_values_decide_the_unit(header, radians, warned, walk, save, formats, assert_reads_as):
    motion = read_motion(save(formats["sto"](in_radians(walk) if radians else walk, header), "walk.sto"))
    assert_reads_as(motion, walk)
    assert ("--motion.units" in warnings(motion)) == warned


def test_negative_knee_flexion_is_turned_over_unless_told_otherwise(walk, save, assert_reads_as):
    turned = walk.assign(knee_angle_r=-walk.knee_angle_r, knee_angle_l=-walk.knee_angle_l)
    path = save(turned.to_csv(index=False))
    assert_reads_as(read_motion(path), walk)
    assert_reads_as(read_motion(path, Hints(knee_flexion="positive")), turned)


def test_unknown_labels_are_refused_until_named(walk, save, assert_reads_as):
    path = save((walk * [1, 1, 1, -1, 1, 1, 1]).set_axis(list("UABCDEF"), axis=1).to_csv(index=False))
    with pytest.raises(ExoError, match=r"not a motion.*--motion\.joints"):
        read_motion(path)
    joints = tuple(f"{ours}={theirs}" for ours, theirs in zip(walk, ["U", "A", "B", "-C", "D", "E", "F"], strict=True))
    assert_reads_as(read_motion(path, Hints(joints=joints)), walk)


def test_per_cent_of_the_cycle(make_walk, save, assert_reads_as):
    walk = make_walk(1.2)
    text = walk.assign(time=walk.time / 1.2 * 100).to_csv(index=False).replace("time", "% Gait Cycle")
    motion = read_motion(save(text), Hints(stride_time=1.2))
    assert motion.one_cycle
    assert_reads_as(motion, walk)
    assert "--motion.stride-time" in warnings(read_motion(save(text)))


@pytest.mark.parametrize("blank", ["", "   -nan ", "#DIV/0!"])
def test_a_short_gap_is_filled_with_a_warning(blank, walk, save, assert_reads_as):
    gapped = walk.copy()
    gapped.loc[20:22, "hip_flexion_r"] = np.nan
    motion = read_motion(save(gapped.to_csv(index=False, na_rep=blank)))
    assert_reads_as(motion, walk, within=0.2)
    assert "filled 3 empty cells" in warnings(motion) and "line 22" in warnings(motion)


@pytest.mark.parametrize(
    ("rows", "column", "value", "message"),
    [
        (slice(20, 40), "knee_angle_l", "", "line 22: knee_angle_l has no values"),
        (30, "time", 0.1, "line 32: time runs backwards"),
        (30, "time", 0.58, "line 32: time stands still"),
        (0, "time", "#REF!", "line 2: 'time' is empty"),
        (9, "knee_angle_r", "bent", "line 11: 'knee_angle_r' is 'bent'"),
        (9, "knee_angle_r", 9999, "line 11: knee_angle_r is 9999°"),
    ],
)
def test_a_fault_is_traced_to_its_line(rows, column, value, message, walk, save):
    broken = walk.astype(object)
    broken.loc[rows, column] = value
    with pytest.raises(ExoError, match=message):
        read_motion(save(broken.to_csv(index=False)))


def test_a_file_cut_short(walk, save, formats):
    with pytest.raises(ExoError, match=r"line 127: .*cut short"):
        read_motion(save(walk.to_csv(index=False)[:-25]))
    with pytest.raises(ExoError, match=r"line 54: .*cut short"):
        read_motion(save(formats["sto"](walk[:50], "nRows=126")[:-25]))
    assert "it is cut short" in warnings(read_motion(save(formats["sto"](walk[:50], "nRows=126"))))


def test_start_and_end_choose_a_part(walk, save, assert_reads_as):
    assert_reads_as(read_motion(save(walk.to_csv(index=False)), Hints(start=1, end=2)), walk[50:101])


def test_a_workbook(walk, tmp_path, assert_reads_as):
    path = tmp_path / "lab.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"mass": [71]}).to_excel(book, sheet_name="Subject")
        walk.to_excel(book, sheet_name="Shod", startrow=2, startcol=1, index=False)
    assert_reads_as(read_motion(path), walk)
    with pd.ExcelWriter(path, mode="a") as book:
        walk[:60].to_excel(book, sheet_name="Barefoot", index=False)
    with pytest.raises(ExoError, match="Shod, Barefoot"):
        read_motion(path)
    assert_reads_as(read_motion(path, Hints(sheet="Barefoot")), walk[:60])


def test_a_vicon_export(walk, save, formats, assert_reads_as):
    text = formats["vicon"](walk)
    assert_reads_as(read_motion(save(text)), walk)
    with pytest.raises(ExoError, match=r"line 3: .*edited"):
        read_motion(save(text.replace("Frame,Sub Frame,X,", "Frame,Sub Frame,", 1)))
    with pytest.raises(ExoError, match="Vicon export of trajectories"):
        read_motion(save(text[text.index("Trajectories") :]))


def test_raw_columns_keep_their_names_and_units(save, formats):
    forces = pd.DataFrame({"time": [0, 0.5], "ground_force_r_vy": [812.5, np.nan]})
    stored = read_storage(save(formats["sto"](forces, "inDegrees=no"), "grf.mot"))
    pd.testing.assert_frame_equal(stored, forces)
    assert stored.attrs["inDegrees"] == "no"


@pytest.mark.parametrize(("text", "message"), [("", "is empty"), ("Dear all,\nsee below.\n", "no table")])
def test_a_file_that_is_no_motion(text, message, save):
    with pytest.raises(ExoError, match=message):
        read_motion(save(text))


def test_too_many_rows(save):
    with pytest.raises(ExoError, match="limit of 2,000,000 rows"):
        read_motion(save("0\n" * 2_000_001))
