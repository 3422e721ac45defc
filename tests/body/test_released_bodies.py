"""The bundled policies and stored runs were trained on these bodies, whose fingerprints the second release gave."""

import hashlib
import tomllib
from pathlib import Path

import numpy as np
import pytest

from exo.body.body import Body
from exo.body.presets import FOLDERS, benjasim_body, benjasim_folder, presets
from exo.files import read_toml, write_toml
from exo.recording.migrations.studies import with_former_presets
from exo.setup.models import load_model

RUNS = Path(__file__).parents[1] / "stored_runs"
THEN = tomllib.loads(Path(__file__).with_name("released_bodies.toml").read_text("utf-8"))
OVERLAPPING = {
    "further_groups": [0, 6],
    "further_grade": [2, 5],
    "family": {
        "nested": {
            "grade": {"all": [3, 5], "all_l": [3, 5], "knee_flexors": [2, 5], "knee_flexors_l": [2, 5], "grac": [0, 5]},
            "spasticity": {"all_l": [0, 2], "plantarflexors": [0, 3], "knee_flexors_l": [0, 3]},
            "range": {"popliteal_angle": [0, 60], "dorsiflexion_knee_straight_l": [0, 20]},
        }
    },
}
RANGES = {"hip_flexion": [-10, 100], "hip_adduction": [-30, 20], "hip_rotation": [30, 40], "knee_angle": [3, 120]}
RANGES |= {"ankle_angle_l": [10, 45], "ankle_angle_r": [-40, 15], "dorsiflexion_knee_bent_r": 22}


def fingerprint(model):
    """Return the model's digest, and a hash of all that is simulated of it and of its first 200 patients."""
    body = model.affected_body
    arrays = [*model.knobs.values(), [own.row for own in body.tissues]]
    arrays += [[(body.muscle_names.index(own.muscle), own.threshold, own.gain, own.delay) for own in body.reflexes]]
    for seed in range(200 if model.population else 0):
        arrays += model.population.patient(seed).arrays().values()
    rounded = b"".join((np.round(np.asarray(own, float), 6) + 0.0).tobytes() for own in arrays)
    return [model.digest, hashlib.sha256(rounded).hexdigest()[:16]]


def saved_in_format_2(folder, tables):
    load_model("benjasim", "former").body.save(folder)
    write_toml(folder / "model.toml", {"format": 2, "body": "."} | tables)
    return load_model(str(folder / "model.toml"))


def as_it_was(name):
    """Return a preset as a folder of studies of that release has it."""
    changes = with_former_presets({"model": name}, {})
    return load_model(changes.pop("model"), "former", {"norms.grade": changes["model.norms.grade"]})


def test_the_former_body_is_the_everyday_one_that_was_released_and_stays_so_when_saved_again(tmp_path):
    (former := benjasim_body("former")).save(tmp_path)
    assert former.digest == Body.load(tmp_path).digest == "3e7afc96e289fa84" != benjasim_body().digest
    for name in ("anatomy.json", "skeleton.xml"):
        assert (tmp_path / name).read_text("utf-8") == (benjasim_folder("former") / name).read_text("utf-8")
    assert [benjasim_body(kind).kind for kind in FOLDERS] == list(FOLDERS)


RELEASED = [name for name in presets() if name != "arthritic_knee"]


@pytest.mark.parametrize("name", [*RELEASED, "patient:clinic:0", "patient:clinic:7", "patient:hard:3"])
def test_a_stored_study_keeps_each_preset_as_it_was(name):
    assert fingerprint(as_it_was(name)) == THEN[name]


@pytest.mark.parametrize("run", ["ea99cfd_everyday", "ea99cfd_clinic"])
def test_a_stored_run_has_the_body_that_it_had_and_keeps_it_when_saved_again(run, tmp_path):
    (model := load_model(str(RUNS / run / "model" / "model.toml"))).save(tmp_path)
    assert fingerprint(model) == fingerprint(load_model(str(tmp_path / "model.toml"))) == THEN[run]


@pytest.mark.parametrize("name", ["stroke", "cerebral_palsy"])
def test_a_preset_that_was_saved_in_format_2_has_the_presets_digest(name, tmp_path):
    as_it_was(name).save(tmp_path)
    tables = {key: value for key, value in read_toml(tmp_path / "model.toml").items() if key != "norms"}
    write_toml(tmp_path / "model.toml", tables | {"format": 2})
    assert load_model(str(tmp_path / "model.toml")).digest == as_it_was(name).digest


@pytest.mark.parametrize(("name", "tables"), [("overlapping", {"clinic": OVERLAPPING}), ("ranges", {"range": RANGES})])
def test_so_has_one_with_any_clinic_or_range(name, tables, tmp_path):
    assert fingerprint(saved_in_format_2(tmp_path, tables)) == THEN[name]


@pytest.mark.parametrize(
    ("tables", "same"),
    [
        ({"range": {"popliteal_angle": 65}}, False),
        ({"range": {"popliteal_angle": 26}}, False),
        ({"clinic": OVERLAPPING}, False),
        ({"range": {"knee_angle_l": [10, 135], "dorsiflexion_knee_straight": 0}}, True),
    ],
)
def test_a_users_own_file_has_the_new_meaning_and_a_new_digest_only_if_that_is_another_body(tables, same, tmp_path):
    write_toml(tmp_path / "mine.toml", {"format": 2} | tables)
    now = fingerprint(load_model(str(tmp_path / "mine.toml"), "former"))
    then = fingerprint(saved_in_format_2(tmp_path, tables))
    assert [now[0] == then[0], now[1] == then[1]] == [same, same]
