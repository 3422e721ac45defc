"""Seeded properties of the parsers. EXO_FUZZ multiplies the number of examples."""

import os
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from exo.errors import ExoError
from exo.motion.reading.cells import parse_number
from exo.motion.reading.formats import read_motion

seeded = settings(
    max_examples=40 * int(os.environ.get("EXO_FUZZ", 1)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
AWKWARD = [
    "",
    "\n",
    '"',
    ",",
    ";",
    "\t",
    " ",
    "{",
    "}",
    "#",
    "0",
    "-1",
    "1e308",
    "1e-300",
    "nan",
    "inf",
    "\0",
    "²",
    "٣",
]
AWKWARD += ["endheader", "MOTION", "JOINT", "End Site", "time", "%", "frame", "knee_angle_r", "1:02", "99999999"]
edits = st.lists(
    st.tuples(
        st.integers(0, 999),
        st.booleans(),
        st.sampled_from([0, 1, 1, 1, 2, 15, 9999]),
        st.sampled_from(AWKWARD) | st.text(max_size=3),
    ),
    min_size=1,
    max_size=4,
)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("kind", ["csv", "sto", "vicon", "bvh"])
@seeded
@given(edits=edits)
def test_a_damaged_file_gives_a_sound_motion_or_a_message(kind, edits, make_walk, formats, save):
    tokens = re.split(r"([\s,])", formats[kind](make_walk(0.8, rate=10)))
    for place, on_word, length, text in edits:
        at = place * len(tokens) // 1000 // 2 * 2 + (not on_word)
        tokens[at : at + length] = [text]
    try:
        motion = read_motion(save("".join(tokens), f"motion.{kind}"))
    except ExoError:
        return
    assert (np.diff(motion.time) > 0).all()
    assert all(values.shape == motion.time.shape and np.isfinite(values).all() for values in motion.angles.values())


@seeded
@given(
    separator=st.sampled_from(";\t|"),
    decimal=st.sampled_from(".,"),
    order=st.permutations(range(7)),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    digits=st.sampled_from(["%.4f", "%.6e", "%g", "%12.5f"]),
)
def test_layout_never_changes_the_angles(separator, decimal, order, ending, digits, make_walk, save, assert_reads_as):
    walk = make_walk(1.2, rate=20)
    text = walk.iloc[:, order].to_csv(index=False, sep=separator, decimal=decimal, float_format=digits)
    assert_reads_as(read_motion(save(text.replace("\n", ending))), walk)


@seeded
@given(value=st.floats(-1e9, 1e9), marks=st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_reads_back_in_any_locale(value, marks):
    assert parse_number(f"{value:,.2f}".translate(str.maketrans(",.", marks))) == pytest.approx(value, abs=0.0051)
