import os
import signal
import sys
import time
import warnings

import psutil
import pytest

import exo
from exo.parallel import side_by_side

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the jobs take turns")


def test_results_in_order_and_warnings_come_back_from_other_processes():
    jobs = [lambda n=n: (n, os.getpid(), warnings.warn(f"job {n}", stacklevel=1)) for n in range(5)]
    with pytest.warns(UserWarning) as said:
        numbers, processes, _ = zip(*side_by_side(jobs, 2), strict=True)
    assert numbers == tuple(range(5)) and os.getpid() not in processes
    assert sorted(str(each.message) for each in said if each.category is UserWarning) == [f"job {n}" for n in range(5)]
    assert side_by_side([os.getpid] * 2, 1) == [os.getpid()] * 2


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
