"""Windows, packs and the other small values that a kernel is given."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acl import Slot, Status, TensorPack, ThreadInfo, Window


def test_x_comes_first_and_further_dimensions_are_single():
    window = Window([(2, 12, 4), (0, 3, 1)])
    x = window[Window.DIM_X]
    assert (x.start, x.end, x.step) == (2, 12, 4)
    assert [window.num_iterations(d) for d in (Window.DIM_X, Window.DIM_Y, Window.DIM_Z, 9)] == [3, 3, 1, 1]
    assert {window, Window([*window, (0, 1, 1)]), pickle.loads(pickle.dumps(window))} == {window}


@given(st.integers(-9, 9), st.integers(0, 60), st.integers(1, 9), st.integers(1, 12))
def test_parts_cover_the_window_in_order_and_evenly(start, length, step, parts):
    window = Window([(0, 5, 1), (start, start + length, step)])
    pieces = [window.split(Window.DIM_Y, index, parts) for index in range(parts)]
    assert [p for piece in pieces for p in range(*piece[1])] == list(range(*window[1]))
    assert all(piece[0] == window[0] and piece[1].end <= window[1].end for piece in pieces)
    counts = [piece.num_iterations(1) for piece in pieces]
    assert counts == sorted(counts, reverse=True) and counts[0] - counts[-1] <= 1


@pytest.mark.parametrize("dimension", [(0, 4, 0), (0, 4, -1), (5, 4, 1)])
def test_impossible_windows(dimension):
    with pytest.raises(ValueError, match="start <= end and step >= 1"):
        Window([dimension])


@pytest.mark.parametrize("arguments", [(0, 2, 2), (0, -1, 2), (0, 0, 0), (-1, 0, 2), (1 << 40, 0, 2)])
def test_impossible_splits(arguments):
    with pytest.raises(ValueError):
        Window([(0, 4, 1)]).split(*arguments)


def test_a_pack_holds_the_arrays_themselves():
    x = np.ones(3)
    tensors = {Slot.SRC: x}
    pack = TensorPack(tensors)
    tensors.clear()
    assert pack[Slot.SRC_0] is x
    assert Slot.DST not in pack
    with pytest.raises(ValueError, match="Slot"):
        TensorPack({"src": x})


def test_thread_info_defaults_to_a_lone_thread():
    assert (ThreadInfo().thread_id, ThreadInfo().num_threads) == (0, 1)


def test_a_status_with_a_message_is_false():
    assert Status()
    assert not Status("why")
    assert "why" in repr(Status("why"))
