import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import BrokenExecutor
from multiprocessing.connection import Connection

import psutil
import pytest
from loky import process_executor

import exo
from exo.parallel import ProcessPool, gather, side_by_side

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the jobs take turns")


def test_results_in_order_and_warnings_come_back_from_other_processes():
    jobs = [lambda n=n: (n, os.getpid(), warnings.warn(f"job {n}", stacklevel=1)) for n in range(5)]
    with pytest.warns(UserWarning) as said:
        numbers, processes, _ = zip(*side_by_side(jobs, 2), strict=True)
    assert numbers == tuple(range(5)) and os.getpid() not in processes
    assert sorted(str(each.message) for each in said if each.category is UserWarning) == [f"job {n}" for n in range(5)]
    assert side_by_side([os.getpid] * 2, 1) == [os.getpid()] * 2


def test_the_caller_prepares_while_the_jobs_run(tmp_path):
    def wait_for_the_caller():
        deadline = time.monotonic() + 30
        while not (tmp_path / "prepared").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return (tmp_path / "prepared").exists()

    assert side_by_side([wait_for_the_caller] * 2, 2, meanwhile=(tmp_path / "prepared").touch) == [True, True]


def refuse():
    raise exo.ExoError("No room on the disk.")


@pytest.mark.parametrize(
    ("job", "message"), [(refuse, "No room"), (lambda: os.kill(os.getpid(), signal.SIGKILL), "was killed")]
)
def test_a_failure_is_one_message_and_ends_the_other_jobs(job, message, tmp_path):
    before = set(psutil.Process().children())
    with pytest.raises(exo.ExoError, match=message):
        side_by_side([lambda: (time.sleep(30), (tmp_path / "late").touch()), job], 2)
    assert set(psutil.Process().children()) <= before and not (tmp_path / "late").exists()


def test_a_job_does_its_own_jobs_in_turn():
    def nested():
        return side_by_side([os.getpid] * 2, 2) == [os.getpid()] * 2

    assert side_by_side([nested] * 2, 2) == [True, True]


def test_a_worker_that_grows_is_not_replaced(monkeypatch):
    monkeypatch.setattr(process_executor, "_MAX_MEMORY_LEAK_SIZE", -(2**40))  # loky takes any size for a leak
    monkeypatch.setattr(process_executor, "_MEMORY_LEAK_CHECK_DELAY", -1)
    with ProcessPool(1, fork=True) as pool:
        assert len(set(gather(pool.submit(os.getpid) for _ in range(4)))) == 1


def die_halfway_through_the_result():
    """Make this worker's next write to a pipe send half of its bytes, and then kill the worker."""

    def send_half(pipe, data):
        if len(data) > 1000:
            os.write(pipe.fileno(), data[: len(data) // 2])
            os.kill(os.getpid(), signal.SIGKILL)
        os.write(pipe.fileno(), data)

    Connection._send = send_half
    return bytes(10_000)


def test_a_worker_that_is_killed_as_it_answers_is_not_waited_for():
    with pytest.raises(BrokenExecutor), ProcessPool(1, fork=True) as pool:
        pool.submit(die_halfway_through_the_result).result(timeout=30)


SLOW_JOBS = """
import contextlib, io, os, time
from exo.parallel import side_by_side

def job():
    os.write(1, b"begun\\n")
    time.sleep(300)

with contextlib.redirect_stderr(io.StringIO()):  # as in a notebook
    side_by_side([job] * 3, 2)
"""


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_a_parent_that_is_interrupted_or_killed(stop):
    with psutil.Popen([sys.executable, "-c", SLOW_JOBS], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert [parent.stdout.readline(), parent.stdout.readline()] == [b"begun\n"] * 2
        workers = parent.children()
        parent.send_signal(stop)
        parent.wait(timeout=10)
    _, alive = psutil.wait_procs(workers, timeout=2)
    assert len(workers) == 2 and all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


@pytest.mark.slow
def test_an_evaluation_and_its_report_are_the_same_on_any_cores(tmp_path):
    options = {"model": "crippled_knee", "episodes": 3, "seconds": 0.5}
    one, two = (exo.evaluate_run(out=tmp_path / str(cores), threads=cores, **options) for cores in (1, 2))
    assert two.settings["threads"] == 2
    files = [
        path.relative_to(one.folder) for kind in ("png", "svg", "parquet") for path in one.folder.rglob(f"*.{kind}")
    ]
    assert len(files) > 15
    for name in [*files, "summary.json"]:
        assert (one.folder / name).read_bytes() == (two.folder / name).read_bytes(), name
