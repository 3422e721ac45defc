import exo
from exo.config.settings import changed
from exo.setup.resolve import resolve
from exo.studies.folder import FORMAT
from exo.studies.keys import training_key


def key(changes):
    """The patient and the recipe are ones that stay as they are when the presets and the default recipe are tuned."""
    config = exo.Config("benjasim", f0=("knee_extensors_l=0.1",), recipe="walk_former")
    return training_key(resolve(changed(config, changes)), "assisted", 4096, "start")


def test_a_key_changes_only_with_the_folder_s_format():
    # A folder of this format holds its walkers under such keys. With other keys it would train them all again.
    assert (FORMAT, key({})) == (7, "assisted-7a5729f5adac")


def test_a_precision_that_is_asked_for_counts():
    assert len({key({"ppo.precision": precision}) for precision in ("auto", "bfloat16", "float32")}) == 3
