"""Kernels' pieces and structs, against what plain Python gives for the same code."""

import copy
import pickle
from dataclasses import dataclass

import numba
import numpy as np
import pytest

from exo.compiled import inlined
from exo.structs import Strided, Struct


@dataclass(frozen=True, eq=False)
class Settings(Struct):
    gain: float
    column: int
    on: bool
    offset: np.ndarray


@dataclass(frozen=True, eq=False)
class Batch(Struct):
    inputs: Strided
    settings: Settings
    outputs: np.ndarray


@inlined
def scaled(value, gain):
    return value * gain


def fill(batch):
    settings = batch.settings
    for row in range(len(batch.inputs)):
        if settings.on:
            value = batch.inputs[row, settings.column] + settings.offset[()]
            batch.outputs[row] = scaled(gain=settings.gain, value=value)


compiled_fill = numba.njit(fill)


def batch_of(inputs, gain=-0.3, on=True):
    return Batch(inputs, Settings(gain, -2, on, np.array(7)), np.zeros(len(inputs), np.float32))


@pytest.mark.parametrize(("gain", "on"), [(-0.3, True), (-0.3, False), (np.float32(0.1), np.True_)])
def test_a_kernel_reads_and_writes_a_struct_as_python_does(gain, on):
    inputs = np.random.default_rng(0).normal(size=(5, 4))
    by_kernel, by_python = batch_of(inputs, gain, on), batch_of(inputs, gain, on)
    inputs += 1  # a struct holds the array itself, and no copy
    compiled_fill(by_kernel)
    fill(by_python)
    assert by_kernel.outputs.tolist() == by_python.outputs.tolist()
    assert by_kernel.outputs.any() == on


def test_one_kernel_serves_a_strided_field_of_any_layout():
    kernel = numba.njit(fill)
    table = np.arange(48.0).reshape(6, 8)
    for inputs in (table, table.T, table[::-2, 1:5]):
        batch = batch_of(inputs, gain=2.0)
        kernel(batch)
        assert batch.outputs.tolist() == (2 * (inputs[:, -2] + 7)).tolist()
    assert len(kernel.signatures) == 1


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda batch: pickle.loads(pickle.dumps(batch))])
def test_a_copy_of_a_struct_works_on_its_own_arrays(duplicate):
    original = batch_of(np.ones((3, 2)), gain=2.0)
    duplicated = duplicate(original)
    compiled_fill(duplicated)
    assert duplicated.outputs.tolist() == [16, 16, 16]
    assert not original.outputs.any()


def test_a_kernel_that_names_a_missing_field_is_refused():
    with pytest.raises(numba.TypingError, match="Unknown attribute 'missing'"):
        numba.njit(lambda batch: batch.missing)(batch_of(np.ones((3, 2))))
