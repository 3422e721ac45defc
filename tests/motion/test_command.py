import subprocess
import sys

import pandas as pd
import pytest
from matplotlib.image import imread

from exo.motion.__main__ import main


def test_it_converts_plots_and_says_what_it_decided(walk, save, formats, tmp_path, capsys):
    source = save(formats["sto"](walk * [1, 1, -1, 1, 1, -1, 1], "version=1"), "walk$^$.mot")
    main([str(source), "--out", str(tmp_path / "out.csv"), "--plot", str(tmp_path / "out.png")])
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), walk)
    assert imread(tmp_path / "out.png").std() > 0.05
    said = capsys.readouterr()
    assert "Knee flexion: negative" in said.out and "a stride of 1.20 s" in said.out
    assert "read as degrees" in said.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--out", "{}"], "the file to be read"), (["--plot", "walk.gif"], ".png"), (["--motion.start", "9"], "0 frames")],
)
def test_a_mistake_is_one_message_and_loses_nothing(flags, message, walk, save, capsys):
    source = save(text := walk.to_csv(index=False, sep=";"))
    with pytest.raises(SystemExit, match="2"):
        main([str(source), *(flag.format(source) for flag in flags)])
    assert message in capsys.readouterr().err
    assert source.read_text() == text


def test_a_file_is_replaced_only_when_that_is_asked_for(walk, save, capsys):
    command = [str(save(walk.to_csv(index=False))), "--out", str(out := save("mine", "out.csv"))]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    assert "--overwrite" in capsys.readouterr().err and out.read_text() == "mine"
    main([*command, "--overwrite"])
    pd.testing.assert_frame_equal(pd.read_csv(out), walk)


def test_help_loads_nothing_heavy():
    run = subprocess.run([sys.executable, "-Ximporttime", "-m", "exo.motion", "--help"], capture_output=True, text=True)
    assert "exo.motion walk.mot" in run.stdout
    assert not {line.split("|")[-1].strip() for line in run.stderr.splitlines()} & {"mujoco", "torch", "pandas"}
