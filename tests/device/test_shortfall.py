"""What the verdict says of a device that cannot keep up, against arithmetic on made-up recordings."""

from pathlib import Path

import numpy as np
import pytest

import exo
from exo.analysis.episode_statistics import scan_recording
from exo.analysis.shortfall import motor_statistics, shortfall_figures, shortfall_sentence
from exo.analysis.sizing import motor_sizing
from exo.evaluation.run import record
from exo.evaluation.trained import open_trained
from exo.recording.episodes import read_metadata, read_recording, recording_writer

DRIVE = {"torque_constant": 0.1, "resistance": 0.5, "gear_ratio": 10, "efficiency": 0.8, "rotor_inertia": 2e-4}
DRIVE |= {"voltage": 20, "peak_current": 25, "continuous_current": 10}
MOTOR = {"limits": [-20, 20], "stall_torque": 32, "no_load_speed": np.degrees(20), "drive": DRIVE}
"""It is rated for 8 Nm, and at 15 rad/s it can give no more than that."""


def recording(path, *episodes, speed=1.0, **metadata):
    """Each episode is its requests in Nm. A whole one has 10 rows, and is written in two chunks."""
    with recording_writer(path, {"motors": {"knee_angle_l": MOTOR}, "rows": 10, "settling_s": 0} | metadata) as append:
        for number, requests in enumerate(episodes):
            for rows in np.array_split(np.arange(len(requests)), 2):
                request = np.array(requests, float)[rows]
                torque = request.clip(-20, min(20, 32 - 1.6 * speed))
                columns = {"exo_request": request, "exo_command": request.clip(-20, 20), "motor_torque": torque}
                columns["motor_speed"] = np.full(len(rows), np.degrees(speed))
                named = {f"{kind}.knee_angle_l": values for kind, values in columns.items()}
                append({"episode": np.full(len(rows), number), "time": rows / 100} | named)
    return path


def figures_of(*recordings):
    seeds = [motor_statistics(read_metadata(path)) for path in recordings]
    for path, statistics in zip(recordings, seeds, strict=True):
        scan_recording(path, statistics.add)
    return shortfall_figures(seeds)


def said(*recordings):
    return shortfall_sentence({"motors": figures_of(*recordings)})


def test_heat_is_the_mean_over_the_seeds_upright_episodes(tmp_path):
    cool, hot = recording(tmp_path / "a", [4] * 10, [20] * 4), recording(tmp_path / "b", [16] * 10)
    assert figures_of(cool)["knee_angle_l"]["heat_percent_of_rating"] == pytest.approx(25) and not said(cool)
    assert "left knee motor ran at 212% of its thermal rating" in said(cool, hot)  # the mean of 25 and 400


def test_a_patient_whose_motor_overheats_is_not_lost_in_the_mean(tmp_path):
    path = recording(tmp_path / "a", [10] * 10, *[[2] * 10] * 3, patients=[{}] * 4)
    assert said(path).endswith("ran over its thermal rating in 25% of the patients.")


def test_a_request_is_cut_by_the_limit_or_by_the_speed(tmp_path):
    cut = said(recording(tmp_path / "a", [-35] + [0] * 9))
    assert cut.endswith("was asked for up to 35 Nm, and was cut to its limit of 20 Nm for 10% of the time.")
    fast = said(recording(tmp_path / "b", [14, 14, 7, -14] + [0] * 6, speed=15))
    assert fast.endswith("turned too fast to give its torque for 20% of the time, and lacked up to 6 Nm.")


def test_walkers_that_all_fell_still_show_what_the_motors_lacked(tmp_path):
    assert "limit of 20 Nm for 50%" in said(recording(tmp_path / "a", [30, 0, 30, 0]))
    assert not said(recording(tmp_path / "b", [30, 0], settling_s=2))


@pytest.mark.parametrize("folder", sorted(Path(__file__).parents[1].glob("stored_runs/*/")), ids=lambda own: own.name)
def test_a_stored_recording_gives_the_saturation_that_its_summary_has(folder):
    run = exo.load_run(folder)
    figures = figures_of(run.recording_path("assisted"))
    then = run.summary["conditions"]["assisted"]["device"]["saturation"]
    assert figures and isinstance(said(run.recording_path("assisted")), str)
    if then is not None:
        assert np.mean([own["at_limit_percent"] for own in figures.values()]) == pytest.approx(100 * then)


@pytest.mark.filterwarnings("ignore:The walkers have not adapted")
def test_a_profile_that_is_too_much_for_its_motors_is_recorded_as_it_was_asked_for(tmp_path):
    peaks = ["hip_extension.peak=0.1", "hip_flexion.peak=0"]
    settings = {"controller": "profile", "controller_parameters": peaks, "exo.device": "hip_belt", "exo.max_torque": 5}
    trained = open_trained(None, "crippled_knee", settings | {"evaluation.episodes": 2, "evaluation.seconds": 6})
    record(trained, "assisted", path := tmp_path / "assisted.parquet", threads=1)
    motor, rows = figures_of(path)["hip_flexion_r"], read_recording(path)
    assert motor["peak_request_nm"] == pytest.approx(0.1 * rows.attrs["body_mass_kg"], rel=0.01)
    assert motor["limit_nm"] == 5 and "cut to its limit of 5 Nm" in said(path)
    assert motor["heat_percent_of_rating"] == pytest.approx(motor_sizing(rows).heat_percent_of_rating["hip_flexion_r"])
