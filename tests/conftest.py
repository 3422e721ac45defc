import os
import signal
from pathlib import Path

import pytest

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(os.environ.get("EXO_TEST_DATA", Path(__file__).parents[2] / "shared" / "data")).absolute()
NO_DATA = f"no public test files at {SHARED_DATA}: set EXO_TEST_DATA"
os.environ["EXO_TEST_DATA"] = str(SHARED_DATA)  # for the notebooks


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test files, which are not ours to commit."""
    if not SHARED_DATA.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NO_DATA)
    return SHARED_DATA


@pytest.fixture(scope="session")
def rigid_tendons():
    """benjaSIM with its Achilles tendons made rigid, as MuJoCo's muscles have them."""
    from dataclasses import replace

    from exo.setup.models import load_model

    body = load_model("benjasim_rigid").body
    return replace(body, muscles=tuple(replace(muscle, tendon_stretch=0.0) for muscle in body.muscles))


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXO_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that two workers end together. A notebook may need the public files too."""
    for item in items:
        needs_data = item.path.suffix == ".ipynb" and "EXO_TEST_DATA" in item.path.read_text("utf-8")
        if needs_data and not SHARED_DATA.is_dir() and not os.environ.get("CI"):
            item.add_marker(pytest.mark.skip(NO_DATA))
    items.sort(key=lambda item: item.path.name not in ("test_in_isolation.py", "test_resume.py", "test_commands.py"))
