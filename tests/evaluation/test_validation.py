"""`exo.validate`, on trials made from the walker's own formulas and on the public one."""

import made_up_gait as truth
import numpy as np
import pandas as pd
import pytest
from made_up_gait import made_up_recording, made_up_run
from pytest import approx

from exo.errors import ExoError
from exo.evaluation.validation.emg import muscles_under, site_of
from exo.evaluation.validation.gait import validate_run
from exo.evaluation.validation.trial import read_trial
from exo.validate import main


def write_table(path, columns):
    path.write_text("table\ninDegrees=yes\nendheader\n" + pd.DataFrame(columns).to_csv(sep="\t", index=False))


def write_trial(folder, plates=("ground_force_r_v", "ground_force_l_v"), ahead=("x", 1), knee=1, seconds=3.0):
    """A person of 50 kg and a stride of 1.3 s, whose curves are the walker's. The right foot lands at 0.13 s."""
    folder.mkdir(exist_ok=True)
    time = np.arange(0, seconds, 0.005)
    phase, forces = (time / 1.3 - 0.1) % 1, {"time": time}
    for plate, own in zip(plates, (phase, (phase + 0.5) % 1), strict=True):
        forces[plate + "y"] = 50 * 9.81 * truth.vertical_force(own, 0.6)
        forces[plate + ahead[0]] = 50 * 9.81 * ahead[1] * truth.forward_force(own, 0.6)
    write_table(folder / "a.mot", forces)
    signs = {"knee_angle": knee}
    moments = {f"{joint}_r_moment": 50 * signs.get(joint, 1) * curve for joint, curve in truth.moments(phase).items()}
    write_table(folder / "b.sto", {"time": time} | moments)
    angles = {}
    for side, own in (("r", phase), ("l", phase + 0.5)):
        sine = np.sin(2 * np.pi * own)
        angles |= {
            f"hip_flexion_{side}": 20 * sine,
            f"knee_angle_{side}": knee * (30 + 30 * sine),
            f"ankle_angle_{side}": 10 * sine,
        }
    write_table(folder / "c.mot", {"time": time} | angles)
    emg = {
        "Soleus_R": truth.bump(phase, 0.45),
        "Soleus_L": phase,
        "VL": 1 - np.sin(2 * np.pi * phase),
        "TA": phase,
        "biceps": phase,
    }
    write_table(folder / "d.sto", {"time": time} | emg)
    (folder / "model.osim").write_text("<Body><mass>20</mass></Body><Body><mass> 3e1 </mass></Body>")
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return made_up_run(tmp_path_factory.mktemp("run"), {"healthy": made_up_recording()})


@pytest.mark.parametrize(
    "laboratory", [{}, {"plates": ("ground_force_v", "1_ground_force_v"), "ahead": ("z", -1), "knee": -1}]
)
def test_the_same_curves_agree_whatever_the_laboratorys_conventions(run, tmp_path, laboratory):
    found = validate_run(run, write_trial(tmp_path, **laboratory))
    same = found.agreement.loc[
        ["grf.vertical", "grf.forward", "moment.hip_flexion", "moment.knee_angle", "moment.ankle_angle"]
    ]
    assert (same["r"] > 0.99).all() and (same["rms"] < 0.03).all()
    assert found.agreement.loc["angle.knee_angle"].tolist() == approx([1, 30], abs=0.1)
    # One muscle agrees, one is opposite and one is silent in the walker.
    emg = found.agreement["r"].filter(like="emg").to_dict()
    assert emg == approx({"emg.soleus": 1, "emg.vastus_lateralis": -1, "emg.tibialis_anterior": 0}, abs=0.01)
    assert found.measures.loc[["emg_r", "force_r"], "met"].tolist() == [False, True]
    assert any("biceps is left out" in note for note in found.notes)


def test_peaks_are_counted_and_judged_without_a_trial(run):
    table = validate_run(run.folder).measures
    expected = {
        "force_peaks": 2,
        "force_first_peak": 1.104,
        "push_off": 1.6,
        "push_off_peaks": 1,
        "cost_of_transport": 3.5,
    }
    assert table.loc[list(expected), "walker"].tolist() == approx(list(expected.values()), abs=0.01)
    assert table.loc[list(expected), "met"].all() and table.loc[["force_r", "emg_r"], "met"].isna().all()


def test_a_third_hump_is_missed_targets(tmp_path):
    walk = made_up_recording()
    for side in "lr":
        hump = truth.bump(((walk["phase"] - truth.STRIKE[side]) % 1 - 0.3) * 3, 0)
        walk[f"grf.vertical_{side}"] += 250 * hump
        walk[f"muscle_torque.ankle_angle_{side}"] -= 50 * hump
    table = validate_run(made_up_run(tmp_path, {"assisted": walk})).measures.loc[
        ["force_peaks", "force_peaks_each", "push_off_peaks"]
    ]
    assert table["walker"].tolist() == [3, 3, 2] and not table["met"].any()


def test_the_public_trial_has_its_known_figures(shared_data):
    trial = read_trial(shared_data / "overground_walk")
    assert trial.measures["cadence"] == approx(120 / (1.412 - 0.267), rel=0.01)
    assert trial.measures["speed"] == approx(1.24, rel=0.03)
    assert trial.curves["angle.knee_angle"].max() == approx(72.2, abs=0.5)
    assert 2 * trial.curves["grf.vertical"].mean() == approx(1, abs=0.03)
    assert trial.curves.filter(like="emg.").shape == (101, 10)
    # Its kinematics start after the first heel strike, so the cycle's start comes from the next stride.
    assert trial.curves.notna().all(axis=None) and trial.curves["angle.hip_flexion"].diff().abs().max() < 3


def test_two_plates_and_an_external_loads_file_are_enough(tmp_path):
    time = np.arange(0, 2, 0.005)
    steps = {
        f"ground_force{plate}_vy": 700 * truth.vertical_force(np.maximum(time - strike, 0), 0.72)
        for plate, strike in ((1, 0.2), (2, 0.8))
    }
    write_table(tmp_path / "forces.mot", {"time": time} | steps)
    with pytest.raises(ExoError, match="which foot ground_force1_vy"):
        read_trial(tmp_path)
    load = "<ExternalForce><applied_to_body>calcn_{}</applied_to_body>"
    load += "<force_identifier>ground_force{}_v</force_identifier></ExternalForce>"
    (tmp_path / "loads.xml").write_text(load.format("r", 1) + load.format("l", 2))
    assert read_trial(tmp_path).measures == approx({"cadence": 100, "stance": 60}, abs=1)


def write_loads(path, datafile, *forces):
    """Each force is its body, the start of its labels, and any more tags."""
    force = (
        "<ExternalForce><applied_to_body>{}</applied_to_body><force_identifier>{}</force_identifier>{}</ExternalForce>"
    )
    objects = "".join(force.format(*own, "") for own in forces)
    path.write_text(f"<ExternalLoads><objects>{objects}</objects><datafile> {datafile} </datafile></ExternalLoads>")


def test_only_the_loads_that_opensim_would_apply_to_this_table_count(tmp_path):
    clean, folder = read_trial(write_trial(tmp_path / "clean")), write_trial(tmp_path / "lab", ("FP2_F", "FP1_F"))
    feet = ("/bodyset/calcn_r", "FP2_F"), ("calcn_l", "FP1_F")
    unused = ("calcn_r", "FP1_F", "<appliesForce>false</appliesForce>"), ("hand_r", "FP1_F")
    write_loads(folder / "a.xml", r"C:\Lab\A.mot", *feet, *unused)
    write_loads(folder / "z.xml", "another_trial.mot", ("calcn_l", "FP2_F"), ("calcn_r", "FP1_F"))
    (folder / "raw.mot").write_bytes((tmp_path / "clean/a.mot").read_bytes())
    trial = read_trial(folder)
    pd.testing.assert_frame_equal(trial.curves, clean.curves)
    assert [note.split()[0] for note in trial.notes[:2]] == ["raw.mot", "z.xml"]
    write_loads(folder / "z.xml", "a.mot", ("calcn_l", "FP2_F"))
    with pytest.raises(ExoError, match="different forces on the feet"):
        read_trial(folder)


def test_emg_of_the_left_leg_alone_is_taken_over_its_own_cycle(tmp_path):
    time = np.arange(0, 3, 0.005)
    left = {"time": time, "soleus_l_activation": truth.bump((time / 1.3 + 0.4) % 1, 0.45)}
    write_table(write_trial(tmp_path) / "d.sto", left)
    assert read_trial(tmp_path).curves["emg.soleus"].idxmax() == approx(45, abs=1)


def test_a_treadmill_in_the_model_is_not_the_person_s_mass(tmp_path):
    (write_trial(tmp_path) / "model.osim").write_text("<mass>50</mass><mass>150</mass>")
    assert 2 * read_trial(tmp_path).curves["grf.vertical"][:-1].mean() == approx(1)


def test_trials_that_cannot_be_used_say_why(tmp_path):
    with pytest.raises(ExoError, match="not a folder"):
        read_trial(tmp_path / "absent")
    with pytest.raises(ExoError, match="ground forces"):
        read_trial(tmp_path)
    with pytest.raises(ExoError, match="no gait cycle"):
        read_trial(write_trial(tmp_path, seconds=0.6))
    write_table(write_trial(tmp_path) / "d.sto", {"time": [0, 1, 2], "soleus": [1, -1, 1]})
    with pytest.raises(ExoError, match="raw EMG"):
        read_trial(tmp_path)
    (tmp_path / "e.mot").write_bytes((tmp_path / "a.mot").read_bytes())
    with pytest.raises(ExoError, match="both hold forces"):
        read_trial(tmp_path)


@pytest.mark.parametrize(
    ("label", "muscles"),
    [
        ("gastrocnemius", ["gasmed_r", "lat_gas_r"]),
        ("R_GasMed", ["gasmed_r"]),
        ("gluteus_medius", ["glmed1_r", "glut_med2_r"]),
    ],
)
def test_electrodes_find_their_muscles_in_any_model(label, muscles):
    body = ["gasmed_r", "gasmed_l", "lat_gas_r", "glmed1_r", "glut_med2_r", "glmax1_r"]
    assert muscles_under(site_of(label), "r", body) == muscles


def test_the_command_prints_the_table_and_saves_the_plot(run, tmp_path, capsys):
    main([str(run.folder), "--trial", str(write_trial(tmp_path / "trial")), "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    assert [line.split(":")[0] for line in printed.splitlines() if "MISSED" in line] == ["EMG"]
    assert "Soleus  r = 1.00" in (tmp_path / "validation.svg").read_text()
    with pytest.raises(SystemExit, match="2"):
        main([str(run.folder), "--condition", "assisted"])
