import exo
from exo.config.settings import changed
from exo.setup.resolve import resolve
from exo.studies.folder import FORMAT
from exo.studies.keys import training_key


def key(changes):
    return training_key(resolve(changed(exo.Config("crippled_knee"), changes)), "assisted", 4096, "start")


def test_a_key_changes_only_with_the_folder_s_format():
    # A folder of this format holds its walkers under such keys. With other keys it would train them all again.
    assert (FORMAT, key({})) == (4, "assisted-6a4e41f80494")


def test_a_precision_that_is_asked_for_counts():
    assert len({key({"ppo.precision": precision}) for precision in ("auto", "bfloat16", "float32")}) == 3
