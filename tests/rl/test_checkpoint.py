import errno
import os

import numpy as np
import pytest

from exo.errors import ExoError
from exo.recording.checkpoints import load_latest, save_latest
from exo.rl import checkpoint
from exo.rl.checkpoint import Checkpoint


def numbered(number):
    return Checkpoint({"weights": np.full(50, float(number)), "tick": np.array(number)}, {"number": number})


@pytest.fixture
def folder(tmp_path):
    for number in (1, 2):
        save_latest(numbered(number), tmp_path)
    return tmp_path


def test_it_reads_back_whole(folder):
    latest = load_latest(folder)
    assert latest.info == {"number": 2} and latest.arrays["tick"].shape == () and (latest.arrays["weights"] == 2).all()


@pytest.mark.parametrize("damage", [lambda raw: raw[:-9], lambda raw: raw[:-9] + b"x" + raw[-8:], lambda raw: b""])
def test_a_damaged_one_falls_back_and_says_so(folder, damage):
    last = folder / "last.safetensors"
    last.write_bytes(damage(last.read_bytes()))
    with pytest.warns(UserWarning, match="the one before"):
        assert load_latest(folder).info == {"number": 1}
    save_latest(numbered(3), folder)
    assert Checkpoint.load(folder / "previous.safetensors").info == {"number": 1}


def test_a_full_disk_leaves_both_good_ones(folder, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ExoError, match="No space left"):
        save_latest(numbered(3), folder)
    assert load_latest(folder).info == {"number": 2}
    assert sorted(path.name for path in folder.iterdir()) == ["last.safetensors", "previous.safetensors"]


def test_a_newer_format_asks_for_an_upgrade_and_is_left_alone(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "FORMAT", 99)
        save_latest(numbered(3), folder)
    with pytest.raises(ExoError, match="Upgrade exo"):
        load_latest(folder)
    assert (folder / "last.safetensors").exists()
