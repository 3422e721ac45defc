"""One recipe decides a training: its order among the layers, how it is chosen, and that every condition shares it."""

import shutil
import tomllib
from pathlib import Path

import pytest
from tiny import flags, tiny, whole

import exo
from exo import evaluate, train
from exo.config.layers import open_settings
from exo.config.recipes import DRIVE_TERMS, FORMER_RECIPES, KEYS, load_recipe, settings_in, shipped_recipes
from exo.config.settings import changed, dotted, flattened
from exo.errors import ExoError
from exo.evaluation.trained import open_trained
from exo.recording.config import read_settings
from exo.recording.migrations.settings import _released_recipe
from exo.setup.policies import bundle_path, walker_path
from exo.setup.resolve import resolve
from exo.setup.setup import Setup
from exo.training.config_file import inputs_from_file
from exo.training.plan import make_plan, starting_walker
from exo.training.run import lay_out
from exo.training.stage import Stage

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "stored_runs"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def resolved(**settings):
    return resolve(changed(exo.Config(), settings))


def of_the_recipe(config):
    return {key: value for key, value in flattened(config).items() if key in KEYS}


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_shipped_recipe_leaves_no_setting_open(name):
    assert [key for key, value in load_recipe(name).settings.items() if value in (None, ())] == []


def test_no_change_to_the_default_recipe_reaches_the_former_body_or_the_rigid_one():
    table = tomllib.loads(shipped_recipes()["walk_former"].read_text())
    del table["description"]
    assert set(settings_in(table, KEYS)) == set(KEYS)
    assert table["walker"]["gains"].keys() == whole(recipe="walk_former").walker.gains_by_joint.keys()


@pytest.mark.parametrize("name", ["walk", "clinic", "walk_rigid", "imitate", "relaxed", "run", "leap", "crouch"])
def test_a_recipe_of_the_former_body_or_the_rigid_one_is_as_it_was_released(name):
    released = _released_recipe(name).settings
    today = load_recipe(FORMER_RECIPES.get(name, name)).for_the_rigid_body().settings
    assert today["budget.scratch"] >= released["budget.scratch"]  # the everyday body has more to learn
    of_drives = {
        f"reward_weights.{term}": whole().weights[term] for term in DRIVE_TERMS
    }  # every recipe has gained these
    assert (
        open_settings(today | {"budget.scratch": None})
        == open_settings(released | {"budget.scratch": None}) | of_drives
    )


def test_the_order_is_recipe_then_model_then_config_then_flags():
    Path("mine.toml").write_text("ppo = { epochs = 3, clip = 0.1, trace = 0.1, lr = 0.1 }\nreward_weights.pose = 0.1")
    model = "[settings]\nppo = { clip = 0.2, trace = 0.2, lr = 0.2 }\nreward_weights.effort = 2"
    Path("anna.toml").write_text(f'recipe = "mine.toml"\n[f0]\nsoleus = 0.5\n{model}')
    Path("file.toml").write_text('model = "anna.toml"\nppo = { trace = 0.3, lr = 0.3 }\nreward_weights.impact = 3')
    setup = inputs_from_file(Path("file.toml"), {"ppo.lr": 0.4, "reward_weights": ("pace=4",)}).setup
    ppo = setup.config.ppo
    assert (ppo.horizon, ppo.epochs, ppo.clip, ppo.trace, ppo.lr) == (whole().ppo.horizon, 3, 0.2, 0.3, 0.4)
    task = setup.task("assisted")
    assert task.reward.weights | task.drive_weights == whole().weights | {
        "pose": 0.1,
        "effort": 2,
        "impact": 3,
        "pace": 4,
    }
    assert setup.recipe_in_words == (
        f"Recipe: {Path('mine.toml').resolve()}, which the model names. The model sets ppo.clip 0.2, "
        "reward_weights.effort 2. You set reward_weights.impact 3, reward_weights.pace 4, ppo.lr 0.4, ppo.trace 0.3."
    )


def test_a_value_that_is_given_counts_even_if_it_is_another_recipe_s():
    assert resolved(model="clinic").config.ppo.bodies == 1024
    assert resolve(exo.Config(model="clinic", ppo=exo.PPOConfig(bodies=256))).config.ppo.bodies == 256


@pytest.mark.parametrize(
    ("settings", "recipe", "body"),
    [
        ({}, "walk", "everyday"),
        ({"model": "stroke"}, "walk", "everyday"),
        ({"model": "patient:clinic:3"}, "walk", "everyday"),
        ({"model": "clinic", "reward": "natural"}, "clinic", "everyday"),
        ({"model": "easy"}, "imitate", "rigid"),
        ({"model": "easy", "reward": "natural"}, "walk_rigid", "rigid"),
        ({"like_myoleg": True}, "imitate", "rigid"),
        ({"reward": "default"}, "imitate", "everyday"),
        ({"reward": "ee"}, "ee", "everyday"),
        ({"reward": "ee", "body": "rigid"}, "ee", "rigid"),
        ({"recipe": "imitate", "model": "benjasim_rigid"}, "imitate", "rigid"),
        ({"start": STORED / "ea99cfd_rigid/checkpoints/healthy/best.safetensors"}, "imitate", "rigid"),
        ({"start": walker_path("everyday", "recorded")}, "imitate", "everyday"),
        ({"start": STORED / "ea99cfd_rigid"}, "imitate", "rigid"),
        ({"start": STORED / "ea99cfd_everyday"}, "walk_former", "former"),
        ({"start": STORED / "ea99cfd_everyday/checkpoints/assisted/best.safetensors"}, "walk_former", "former"),
        ({"start": STORED / "ea99cfd_everyday", "body": "everyday"}, "walk", "everyday"),
        ({"start": STORED / "ea99cfd_clinic", "model": "clinic"}, "clinic_former", "former"),
        ({"body": "former", "model": "stroke"}, "walk_former", "former"),
        ({"model": "frail", "model_changes": ["recipe=relaxed"]}, "relaxed", "everyday"),
        ({"model": "frail", "model_changes": ["recipe=relaxed"], "recipe": "walk"}, "walk", "everyday"),
    ],
)
def test_only_a_name_is_chosen_and_the_settings_are_that_recipe_s(settings, recipe, body):
    setup = resolved(**settings)
    assert (setup.config.recipe, setup.model.body.kind) == (recipe, body)
    of_file = load_recipe(recipe).for_the_rigid_body() if body == "rigid" else load_recipe(recipe)
    differing = {key for key, value in of_the_recipe(setup.config).items() if value != of_file.settings[key]}
    assert differing == ({"task.variety"} if setup.model.usual_speed_m_s else set())


@pytest.mark.parametrize("controller", ["learned", "spline"])
def test_every_condition_of_a_patient_and_of_a_healthy_body_learns_alike(controller):
    ways = []
    for model in ("benjasim", "crippled_knee"):
        setup = resolve(
            tiny({"model": model, "exo.worn": "yes", "controller": controller, "schedule.healthy.std": (1, 1)})
        )
        for condition in make_plan(setup).compared:
            stage = Stage(setup, condition, starting_walker(setup), 3, control_practises=True)
            runner, task = stage.runner, stage.env.task
            assert runner.schedules.get("exo", setup.config.schedule.exo) == whole().schedule.exo
            ways.append(
                (runner.schedules["walker"], runner.settings, task.curriculum, task.walker, task.reward.weights)
            )
    assert len(ways) == 8 and all(way == ways[0] for way in ways) and ways[0][0] == whole().schedule.walker


def test_no_teacher_changes_nothing_else():
    schedules = []
    for share in (0.7, 0):
        setup = resolve(tiny({"exo.teacher": share}))
        schedules.append(vars(Stage(setup, "assisted", starting_walker(setup), 3).runner.schedules["exo"]))
    assert schedules[1] == schedules[0] | {"teacher_weight": 0} != schedules[0]


def test_a_patient_s_mass_changes_neither_body_nor_energy_model():
    for person in ("", "[patient]\nmass_kg = 70\nheight_m = 1.7"):
        Path("anna.toml").write_text(f"[f0]\nsoleus_l = 0.5\n{person}")
        to_train, bundled = resolved(model="anna.toml"), open_trained(None, "anna.toml").setup
        assert (to_train.config.recipe, to_train.model.body.kind) == ("walk", "everyday")
        assert (bundled.config.recipe, bundled.model.body.kind) == ("walk_former", "former")
        assert to_train.config.walker.energy == bundled.config.walker.energy == "work"


@pytest.mark.slow
def test_a_run_prints_its_recipe_and_keeps_it_whole_when_the_file_is_gone(capsys, monkeypatch):
    monkeypatch.setattr("exo.evaluation.run.write_report", lambda run, gaits: None)
    Path("mine.toml").write_text("schedule.walker.std = [0.06, 0.03]\nwalker.gains.knee_angle = [40, 2, 1]")
    train.main([*flags({"model": "benjasim", "samples": 128}), "--recipe", "mine.toml", "--out", "run"])
    assert "mine.toml, as given. You set " in capsys.readouterr().err
    stored = dotted(tomllib.loads(Path("run/config.toml").read_text()))
    assert set(KEYS) <= stored.keys() and stored["schedule.walker.std"] == [0.06, 0.03]

    Path("mine.toml").unlink()
    again = inputs_from_file(Path("run/config.toml"), {"f0": ("soleus=0.5",), "seeds": 2}).setup
    assert of_the_recipe(again.config) == of_the_recipe(Setup.load(Path("run")).config)
    assert again.config.walker.gains_by_joint["knee_angle"] == [40, 2, 1]
    evaluate.main(["run", "--out", "again"])
    assert "mine.toml, as given." in capsys.readouterr().err
    other = inputs_from_file(Path("run/config.toml"), {"recipe": "imitate"}).setup.config
    assert (other.schedule, other.ppo.bodies) == (whole(recipe="imitate").schedule, 16)


def test_a_recipe_s_gains_are_the_servo_s():
    setup = resolve(tiny({"walker.gains": ["knee_angle=[50, 2, 0.7]"], "walker.stiffness": 2}))
    gains = Stage(setup, "unassisted", starting_walker(setup), 3).env.control.packed.gains
    assert list(gains[:3, setup.model.body.driven_names.index("knee_angle_l")]) == [100, 4, 0.7]
    assert "healthy" in make_plan(setup).stages


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ppo.rate = 1", "Unknown setting of a recipe 'ppo.rate'"),
        ('model = "frail"', "Unknown setting of a recipe 'model'"),
        ("ppo.lr = 7", r"mine\.toml: ppo\.lr is 7"),
        ("schedule.exo.std = [0.1]", "a list of 2 numbers"),
        ("schedule.exo.teaching = [0.5, 0.5]", "must end after it starts"),
        ("walker.gains.knee = [1, 1, 1]", "Unknown joint in walker.gains"),
        ("walker.gains.knee_angle = 3", r"must be \[STIFFNESS,DAMPING,OFFSET\]"),
        ("reward_weights.efort = 1", "Nearest: effort"),
        ('reward = "ee"', r"needs that reward's \[reward_weights\]"),
        ('base = "mine.toml"', "is its own base"),
        ('base = "wlak"', "Nearest: walk"),
        ("", "is empty"),
        ("format = 2", "Upgrade exo"),
    ],
)
def test_a_bad_recipe_is_refused(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(exo.ExoError, match=message):
        resolved(recipe="mine.toml")


def test_a_reward_that_is_not_the_recipe_s_is_refused():
    with pytest.raises(exo.ExoError, match="the recipe walk has the reward natural"):
        resolved(recipe="walk", reward="ee")
    with pytest.raises(exo.ExoError, match="keep their own, former"):
        open_trained(STORED / "ea99cfd_everyday", None, {"recipe": "imitate"})


@pytest.mark.parametrize(
    ("run", "recipe", "walker_std", "exo_std", "knee_gains"),
    [  # as ea99cfd's and 468cf56's code had them
        ("468cf56", "imitate", (0.13, 0.07), (0.12, 0.06), [120, 5, 0.4]),
        ("ea99cfd_everyday", "walk_former", (0.075, 0.05), (0.05, 0.025), [36, 1.5, 1.33]),
        ("ea99cfd_clinic", "clinic_former", (0.075, 0.05), (0.09, 0.05), [36, 1.5, 1.33]),
    ],
)
def test_a_stored_run_has_the_schedules_that_it_was_trained_by(run, recipe, walker_std, exo_std, knee_gains):
    config = Setup.load(STORED / run).config
    assert (config.recipe, config.schedule.walker.std, config.schedule.exo.std) == (recipe, walker_std, exo_std)
    assert config.walker.gains_by_joint["knee_angle"] == knee_gains and None not in of_the_recipe(config).values()


def test_a_stored_healthy_body_keeps_its_own_schedule_until_it_is_weakened():
    shutil.copytree(STORED / "ea99cfd_everyday", "run", ignore=shutil.ignore_patterns("manifest.json", "originals"))
    Path("run/model/model.toml").write_text('format = 2\nname = "well"\nbody = "."')
    assert Setup.load(Path("run")).config.schedule.walker.std == (0.09, 0.05)
    assert inputs_from_file(Path("run/config.toml"), {}).setup.config.schedule.walker.std == (0.09, 0.05)
    weakened = inputs_from_file(Path("run/config.toml"), {"f0": ("soleus=0.3",)}).setup
    assert weakened.config.schedule == whole(recipe="walk_former").schedule


def test_a_file_that_a_user_wrote_for_the_release_still_reads():
    Path("mine.toml").write_text('reward = "auto"\nworkers = 2\nwalker.energy = "auto"\nexo.worn = "auto"')
    assert read_settings(Path("mine.toml")) == (exo.Config(learners=2), None)


def test_the_recipe_is_one_for_the_body_that_walks():
    assert resolve(exo.Config(model="crippled_knee", body="rigid")).config.recipe == "walk_rigid"
    with pytest.raises(ExoError, match="walk is for the everyday body, and that of easy can only be rigid"):
        resolve(exo.Config(model="easy", recipe="walk"))


def test_a_first_walker_that_reads_its_exam_goes_on_reading_it():
    clinic_run = STORED / "ea99cfd_clinic"
    clinic_file = bundle_path("clinic", "start", "former")
    assert not resolve(exo.Config(model="crippled_knee")).config.walker.knows_exam
    for start in ({"bundled_start": "clinic"}, {"start": str(clinic_run)}, {"start": str(clinic_file)}):
        config = resolve(exo.Config(model="crippled_knee", **start)).config
        assert config.walker.knows_exam and config.body == "former"
        with pytest.raises(ExoError, match="first walker was trained to read its exam"):
            resolve(exo.Config(model="crippled_knee", walker=exo.WalkerConfig(knows_exam=False), **start))


def test_a_former_first_walker_imitates_in_its_own_body():
    assert resolved(start=STORED / "ea99cfd_everyday", recipe="imitate").model.body.kind == "former"


@pytest.mark.parametrize("run", ["ea99cfd_rigid", "0.1.0"])
def test_a_rigid_run_tries_another_reward_in_the_same_body(run):
    setup = inputs_from_file(STORED / run / "config.toml", {"reward": "relaxed"}).setup
    assert (setup.config.recipe, setup.model.body.kind, setup.config.walker.energy) == ("relaxed", "rigid", "umberger")


@pytest.mark.parametrize(("first", "then"), [("walk", "imitate"), ("imitate", "walk")])
def test_another_recipe_for_a_runs_config_takes_its_own_bundled_walker(first, then):
    setup = resolve(tiny({"recipe": first}))
    lay_out(Path("run"), setup, make_plan(setup), starting_walker(setup))
    inputs = inputs_from_file(Path("run/config.toml"), {"recipe": then})
    assert inputs.start.digest == starting_walker(resolve(tiny({"recipe": then}))).digest
    assert inputs.start.settings["recipe"] == then


@pytest.mark.parametrize("model", ["benjasim", "crippled_knee"])
def test_the_body_alone_chooses_the_rigid_policies(model):
    trained = open_trained(None, model, {"body": "rigid"})
    assert (trained.setup.config.recipe, trained.setup.model.body.kind) == ("imitate", "rigid")


def test_the_command_for_a_verdict_keeps_the_body_that_was_walked():
    assert "--body rigid" in open_trained(None, "frail", {"recipe": "imitate", "f0": ["soleus_l=0.5"]}).training_command
