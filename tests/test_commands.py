import os
import re
import subprocess
import sys
import zipfile
from operator import attrgetter
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest
from tiny import flags, whole

from exo import evaluate, exam, optimise, play, train, tune
from exo.__main__ import COMMANDS, main
from exo.cli import given, parse

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_examples(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    printed = capsys.readouterr()
    assert f"python -m exo.{name}" in printed.out and not printed.err


@pytest.mark.slow
def test_help_and_reading_a_run_load_neither_torch_nor_mujoco():
    script = f"""
import contextlib, sys, exo, exo.__main__
for name in exo.__main__.COMMANDS:
    with contextlib.suppress(SystemExit):
        exo.__main__.main([name, "--help"])
run = exo.load_run({str(ROOT / "tests/stored_runs/0.1.0")!r})
exo.Config(), run.summary, run.training, run.recording("assisted")
assert not {{"torch", "mujoco", "numba", "ray"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian", "Nearest: train"),
        ("train --model crippled_kne", "Nearest: crippled_knee"),
        ("train --model patient:x", "patient:SEED"),
        ("train --f0 soleous=0.5", "Nearest: soleus"),
        ("train --f0 all=-1", "from 0 to 10"),
        ("train --f0 all=nan", "from 0 to 10"),
        ("train --f0 all=0,5", "decimal point"),
        ("train --samples -5", "samples is -5"),
        ("train --samples 10", f"at least {whole().ppo.update_samples}"),
        ("train --ppo.lr nan", "ppo.lr is nan"),
        ("train --ppo.hidden 64", "--from-scratch"),
        ("train --exo.frequency 1000", "physics rate"),
        ("train --exo.max-torque 1e9", "exo.max_torque"),
        ("train --from-scratch --frozen-walker", "neither"),
        ("train --reward-weights poise=1", "Unknown reward term"),
        ("train --model frail --patients 8", "population"),
        ("train --reference missing.mot", "missing.mot"),
        ("train --config missing.toml", "Cannot read"),
        ("train --config typo.toml", "Nearest: ppo.lr"),
        ("train --config empty.toml", "is empty"),
        ("train --out typo.toml", "nothing is overwritten"),
        ("train --resume .", "not a run"),
        ("train --resume . --seed 3", "own settings"),
        ("evaluate", "either a run's folder or --model"),
        ("evaluate --model benjasim --episodes 0", "episodes is 0"),
        ("evaluate --model benjasim --exo.delay 0.1", "no trained exo agent"),
        ("evaluate --model crippled_knee --exo.joints knee", "Train one"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.toml").write_text("[ppo]\nrl = 0.1\n")
    (tmp_path / "empty.toml").touch()
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.slow
def test_the_wheel_runs_the_main_job_from_any_folder(tmp_path):
    source = copytree(
        ROOT, tmp_path / "source", ignore=ignore_patterns(".*", "runs", "build", "tests", "*.egg-info", "__pycache__")
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, source], check=True, capture_output=True
    )
    site, elsewhere = tmp_path / "sité packages", tmp_path / "my work"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for folder, installed in (("exo", "exo"), ("models", "exo/models"), ("data", "exo/data")):
        missing = [
            path
            for path in (source / folder).rglob("*.*")
            if not (site / installed / path.relative_to(source / folder)).exists()
        ]
        assert not missing
    elsewhere.mkdir()
    script = "import sys, exo.__main__; assert 'sité' in exo.__file__; exo.__main__.main(sys.argv[1:])"
    done = subprocess.run(
        [sys.executable, "-c", script, "train", *flags()],
        cwd=elsewhere,
        env=os.environ | {"PYTHONPATH": str(site)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "assisted" in done.stdout and (elsewhere / "runs/crippled_knee/report.html").is_file()


@pytest.mark.parametrize("imports", ["import exo", "import gymnasium, exo"])
def test_the_environments_are_registered_in_either_order(imports):
    script = f"{imports}; import gymnasium; gymnasium.spec('exo/Imitate-v0')"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_flag_that_cannot_be_parsed_is_named_with_status_2(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["train", "--ppo.optimiser", "adamw"])
    printed = capsys.readouterr()
    assert "adamw" in printed.err and "natural" in printed.err and not printed.out


@pytest.mark.parametrize(
    ("command", "words", "setting", "expected"),
    [
        (
            train,
            "--f0 soleus=0.5 --seed 1 --f0 tibant=0.2 vasint=0.1",
            "settings.f0",
            "soleus=0.5 tibant=0.2 vasint=0.1",
        ),
        (
            train,
            "--model-changes=load.foot=2 --model_changes wears=afo",
            "settings.model_changes",
            "load.foot=2 wears=afo",
        ),
        (train, "--exo.joints knee --exo --exo.joints ankle", "settings.exo.joints", "knee ankle"),
        (tune, "--ppo.hidden 64 --ppo.hidden 64", "settings.ppo.hidden", "64 64"),
        (evaluate, "--task.speed 0 1.4 --task.slope -4 --task.speed 0", "task.speed", "0.0 1.4 0.0"),
        (play, "--condition healthy --condition assisted", "play.condition", "healthy assisted"),
        (optimise, "run --f0 a=1 --out x.toml --f0 b=0.5", "f0", "a=1 b=0.5"),
        (
            exam,
            "--model-changes load.foot=2 --model-changes load.torso=5 stroke",
            "model_changes",
            "load.foot=2 load.torso=5",
        ),
        (play, "run --terms a.py:b --terms a.py:c", "terms", "a.py:b a.py:c"),
    ],
)
def test_a_repeated_list_flag_adds_up(command, words, setting, expected):
    arguments = parse(command.Arguments, "", words.split())
    assert " ".join(map(str, attrgetter(setting)(arguments))) == expected


def test_any_other_repeated_flag_takes_its_last_value_and_a_switch_that_is_turned_off_counts_as_given():
    words = ["--seed", "1", "--seed", "2", "--no-from-scratch", "--walker.no-knows-exam"]
    named = given(words, parse(train.Arguments, "", words).settings)
    assert named == {"seed": 2, "from_scratch": False, "walker.knows_exam": False}


def test_no_example_imports_from_the_inside():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *(ROOT / "notebooks").glob("*.ipynb")]
    assert [page.name for page in pages if re.search(r"(from|import) exo\.", page.read_text("utf-8"))] == []


@pytest.mark.slow
def test_a_change_to_any_kernel_s_file_gives_them_all_a_new_cache(tmp_path):
    package = copytree(ROOT / "exo", tmp_path / "exo", ignore=ignore_patterns("__pycache__"))
    script = "from exo.body.quaternions import up_in_body as kernel; print(kernel.stats.cache_path)"
    before = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) == before
    with (package / "sim/kernels/layout.py").open("a") as layout:
        layout.write("\n")
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path) != before


@pytest.mark.slow
def test_a_process_that_only_trains_loads_nothing_that_draws():
    script = "import sys, exo.training.stage; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
