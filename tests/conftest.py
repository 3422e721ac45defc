import os
import signal
from pathlib import Path

import pytest

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test files, which are not ours to commit."""
    folder = Path(os.environ.get("EXO_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no public test files at {folder}: set EXO_TEST_DATA")
    return folder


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
    """The slowest files go first, so that two workers end together."""
    items.sort(key=lambda item: item.path.name not in ("test_in_isolation.py", "test_resume.py", "test_commands.py"))
