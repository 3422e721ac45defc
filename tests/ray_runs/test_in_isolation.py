"""Ray and gloo run only in a network namespace that has loopback alone, so each scenario is a process of its own."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
WATCH = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event == "import" and arguments[0] == "ray.dashboard.head":
        host = "the reporting process is watched"
    else:
        return
    with open(os.environ["HOSTS_LOG"], "a") as log:
        print(host, file=log)

sys.addaudithook(note)
"""


def isolated(scenario, folder, **environment):
    if not (find_spec("ray") and find_spec("sklearn")):
        pytest.skip("the tune extra is not installed")
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode:
        pytest.skip("`unshare -rn` is not possible here, and Ray is run only where there is no network")
    environment["PYTHONPATH"] = os.pathsep.join([str(folder), str(HERE.parents[1])])
    command = ["unshare", "-rn", sys.executable, str(HERE / "scenarios.py"), scenario]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | environment, capture_output=True, text=True, timeout=1500
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-5000:]


def test_learners_share_a_training_and_outlive_a_death(tmp_path):
    isolated("one_machine", tmp_path)


def test_learners_a_study_and_a_design_on_two_nodes(tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    isolated("two_nodes", tmp_path, HOME=str(tmp_path), **quiet)


def test_an_interrupted_search_goes_on_past_a_failed_trial_and_contacts_nothing(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    isolated("search", tmp_path, HOSTS_LOG=str(tmp_path / "hosts"))
    hosts = set((tmp_path / "hosts").read_text().splitlines())
    assert hosts - {"127.0.0.1", "::1", "localhost"} == {"the reporting process is watched"}
