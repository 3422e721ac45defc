"""`train --config`: a run's config.toml means the run's own copies, and flags go on top."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from tiny import whole

from exo import train
from exo.config import Config
from exo.errors import ExoError
from exo.files import asset_folder
from exo.recording.layout import Layout
from exo.setup.policies import Policies, bundle_path, bundled_walker
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.training import run as training
from exo.training.config_file import inputs_from_file
from exo.training.inputs import kept_start

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "stored_runs"
KNEE = '[[motor]]\njoint = "knee"\ntorque = [-15, 15]\nmass = 0.5\n'
ANNA = 'device = "knee.toml"\n[patient]\nspeed_m_s = 0.8\n[f0]\nknee_extensors_l = 0.5\n'
BEN = 'device = "knee.toml"\n[patient]\nspeed_m_s = 0.6\n[f0]\nknee_extensors_r = 0.3\n'


class LaidOut(Exception):
    """Ends a command where its training would begin."""


def laid_out(words):
    """Return the setup that `train` leaves in the folder that is the last word."""

    def stop(*_, **__):
        raise LaidOut

    with pytest.MonkeyPatch.context() as patch, pytest.raises(LaidOut):
        patch.setattr(training, "train_laid_out", stop)
        patch.setattr(training, "check_trainable", lambda *_: None)
        train.main(words.split())
    return Setup.load(Path(words.split()[-1]))


def setup_of(**flags):
    """Return what `--config run/config.toml` would train under these flags."""
    return inputs_from_file(Path("run/config.toml"), flags).setup


def strength(setup, muscle):
    return setup.model.knobs["f0"][setup.model.body.muscle_names.index(muscle)]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"knee": KNEE, "anna": ANNA, "ben": BEN}.items():
        Path(f"{name}.toml").write_text(text)


@pytest.fixture(params=["as written", "resolved alone"])
def anna(request):
    """A run whose patient and device have been edited since. Earlier versions did not keep the file as written."""
    setup = laid_out("--model anna.toml --f0 soleus_l=0.4 vasint_l=0.5 --model-changes load.foot=2 --out run")
    Path("anna.toml").write_text(ANNA.replace("0.5", "0.9").replace("0.8", "1.1"))
    Path("knee.toml").write_text(KNEE.replace("15", "25"))
    if request.param == "resolved alone":
        Path("run/model/as_written.toml").unlink()
        Path("run/manifest.json").unlink()
    return setup


def test_edits_to_the_originals_do_not_reach_it_and_nothing_is_applied_twice(anna):
    again = laid_out("--config run/config.toml --out again")
    assert (strength(again, "soleus_l"), strength(again, "vasint_l"), again.device.max_torque) == (0.4, 0.25, 15)
    for path in Path("run").glob("model/*"):
        assert path.read_bytes() == Path("again/model", path.name).read_bytes()
    assert again.config == anna.config


def test_changes_join_the_run_s_own_and_replace_those_of_their_name(anna):
    flags = "--f0 vasint_l=0.8 --f0 tibant_r=0.1 --model-changes load.foot=3 patient.speed_m_s=0.7"
    new = laid_out(f"--config run/config.toml {flags} --out new")
    assert [strength(new, name) for name in ("soleus_l", "vasint_l", "vaslat_l", "tibant_r")] == approx(
        [0.4, 0.5 * 0.8, 0.5, 0.1]
    )
    assert new.config.f0 == ("soleus_l=0.4", "vasint_l=0.8", "tibant_r=0.1") and "at 50%" not in new.model.description
    assert (new.model.load, new.config.task.speed, new.device.max_torque) == ({"foot_l": 3, "foot_r": 3}, (0.7,), 15)
    emptied = setup_of(f0=())
    assert (strength(emptied, "soleus_l"), strength(emptied, "vasint_l")) == (1, 0.5)


@pytest.mark.slow
def test_the_same_patient_goes_to_another_reward_and_body(anna):
    new = laid_out("--config run/config.toml --reward default --body rigid --out new")
    assert not new.model.body.everyday and (strength(new, "vasint_l"), new.device.max_torque) == (0.25, 15)
    assert (new.config.walker.delay, new.config.walker.energy, new.config.task.speed) == (0, "umberger", ())
    assert Policies.load(kept_start(Path("new"))).digest == bundled_walker("rigid").digest


def test_a_group_s_strength_is_changed_in_the_file_as_it_was_written_or_refused(anna):
    flags = {"model_changes": ("f0.knee_extensors_l=0.2",)}
    if Path("run/model/as_written.toml").exists():
        new = setup_of(**flags)
        assert (strength(new, "vaslat_l"), strength(new, "vasint_l"), new.model.name) == (0.2, 0.1, "anna")
    else:
        with pytest.raises(ExoError, match=r"f0\.knee_extensors_l needs the model as it was written.*add --model"):
            setup_of(**flags)


def test_an_edit_of_the_config_itself_counts(anna):
    config = Path("run/config.toml")
    config.write_text(config.read_text().replace("soleus_l=0.4", "soleus_l=0.6"))
    new = setup_of()
    assert (strength(new, "soleus_l"), strength(new, "vasint_l")) == approx((0.6, 0.25))


@pytest.mark.slow
@pytest.mark.parametrize("old", ["crippled_knee", "clinic", "easy", "benjasim", "anna.toml"])
def test_another_model_is_trained_as_if_the_old_one_had_never_been(old):
    laid_out(f"--model {old} --seed 7 --out run")
    for other, torque in (("ben.toml", 15), ("crippled_hip", 40)):
        new = setup_of(model=other)
        assert new.config == resolve(Config(model=other, seed=7, threads=new.config.threads)).config
        assert new.device.max_torque == torque


def test_what_was_asked_for_stays_with_another_model():
    laid_out("--model anna.toml --exo.device ankle_cable --exo.lag 0.01 --task.speed 1 --samples 8192 --out run")
    Path("anna.toml").unlink()
    new = setup_of(model="ben.toml").config
    assert (new.exo.device, new.exo.lag, new.task.speed, new.samples) == ("ankle_cable", 0.01, (1,), 8192)


def test_a_config_that_was_copied_out_of_its_run_leaves_another_patient_their_own_device_and_speed():
    laid_out("--model hemiparesis --out run")
    new = laid_out(f"--config {shutil.copy('run/config.toml', 'copy.toml')} --model ben.toml --out new")
    assert (new.device.max_torque, list(new.device.coordinates)) == (15, ["knee_angle_r", "knee_angle_l"])
    assert new.config.task.speed == (0.6,)


def test_a_motion_a_walker_and_an_agent_that_are_gone_are_the_run_s_copies():
    shutil.copy(asset_folder("data") / "reference_walk.csv", "walk.csv")
    shutil.copy(bundle_path("benjasim", "healthy", "rigid"), "walker.safetensors")
    shutil.copy(bundle_path("crippled_knee", "assisted", "rigid"), "agent.safetensors")
    flags = "--reference walk.csv --start walker.safetensors --controller agent.safetensors"
    first, walker = laid_out(f"--model crippled_knee {flags} --out run"), Policies.load(Path("walker.safetensors"))
    assert setup_of(reward="natural").model.body.everyday
    for name in ("walk.csv", "walker.safetensors", "agent.safetensors"):
        Path(name).unlink()
    new = laid_out("--config run/config.toml --model crippled_hip --out new")
    assert np.array_equal(new.reference.frames.angles, first.reference.frames.angles)
    assert Policies.load(kept_start(Path("new"))).digest == walker.digest and new.config.start == first.config.start
    assert (
        Layout(Path("new")).controller().read_bytes() == bundle_path("crippled_knee", "assisted", "rigid").read_bytes()
    )
    with pytest.raises(ExoError, match=r"walk\.csv is gone.*add --reference"):
        setup_of(reward="natural")


def test_presets_that_have_changed_since_do_not_reach_it(tmp_path, monkeypatch):
    first = laid_out("--model crippled_knee --out run")
    (tmp_path / "later.toml").write_text("[f0]\nknee_extensors_l = 0.9\n")
    monkeypatch.setattr("exo.setup.models.preset_files", lambda: {"crippled_knee": tmp_path / "later.toml"})
    monkeypatch.setattr("exo.config.tables.device_presets", lambda: {"hip_knee": tmp_path / "knee.toml"})
    other_walker = Policies.load(bundle_path("stroke", "unassisted", "everyday"))
    monkeypatch.setattr("exo.training.plan.bundled_walker", lambda kind, gait, activity: other_walker)
    new = laid_out("--config run/config.toml --f0 soleus=0.5 --out new")
    assert (strength(new, "vaslat_l"), new.device) == (strength(first, "vaslat_l"), first.device)
    assert Policies.load(kept_start(Path("new"))).digest == Policies.load(kept_start(Path("run"))).digest


@pytest.mark.slow
@pytest.mark.parametrize("folder", sorted(STORED.glob("*/")), ids=lambda path: path.name)
def test_a_stored_run_s_config_gives_that_run(folder):
    shutil.copytree(folder, "run")
    stored, again = Setup.load(folder), laid_out("--config run/config.toml --out again")
    assert (again.model.digest, again.device, again.config) == (stored.model.digest, stored.device, stored.config)
    assert np.array_equal(again.reference.frames.angles, stored.reference.frames.angles)
    weaker = setup_of(f0=("soleus_l=0.5",))
    assert (strength(weaker, "soleus_l"), weaker.device) == (strength(stored, "soleus_l") / 2, stored.device)
    other = setup_of(model="ben.toml")
    assert strength(other, "vaslat_r") == 0.3 and other.config.task.speed in ((), (0.6,))
    # One was given a limit of 30 Nm and one another device, which stay. The rest had their patient's, or the default.
    assert other.device.max_torque == {"468cf56": 30, "ea99cfd_rigid": 20}.get(folder.name, 15)


def test_a_flag_joins_a_plain_file_s_list_of_changes_and_replaces_any_other_list():
    Path("mine.toml").write_text(
        'f0 = ["soleus=0.5", "tibant=0.5"]\ntask.speed = [1, 1.2]\nreward_weights.effort = 3\n'
    )
    flags = {"f0": ("tibant=0.7",), "task.speed": (0.9,), "reward_weights": ("energy=0.1",)}
    config = inputs_from_file(Path("mine.toml"), flags).setup.config
    assert (config.f0, config.task.speed) == (("soleus=0.5", "tibant=0.7"), (0.9,))
    assert config.weights == whole().weights | {"effort": 3, "energy": 0.1}
