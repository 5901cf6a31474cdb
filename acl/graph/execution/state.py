"""What one stream holds between runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from acl.core.dtypes import Array
from acl.core.records import Record
from acl.core.tensor_info import Shape
from acl.graph.execution.carrying import Carrier
from acl.graph.execution.stages import Stage
from acl.graph.spec import TensorSpec, check_shape
from acl.ops.movement.growth import NeedsRoom
from acl.runtime._call import run_plan
from acl.runtime.arrays import aligned_empty

# In positions. Room costs no memory until it is written.
_LEAST_ROOM, _MOST_GUESSED = 256, 4096


class Held(Record):
    """A run changes none of these values: it writes only to what lies beyond the lengths."""

    replaced: list[Array]
    buffers: list[Array]
    lengths: list[int]
    room: int  # Every buffer has more free positions than this, unless it is negative.


def _starting_shape(
    spec: TensorSpec, growing_axis: int | None, sizes: Mapping[str, int], batch: int
) -> Shape:
    """An open size is that of an input with the same name. Failing that, the first is the batch."""
    if spec.shape is None:
        raise ValueError(f"the model gives no shape for {spec.name!r}; pass its first value in `initial`")
    shape: list[int] = []
    has_batch = False
    for axis, size in enumerate(spec.shape):
        if isinstance(size, int) or axis == growing_axis:
            shape.append(size if isinstance(size, int) else 0)
        else:
            shape.append(sizes.get(size or "", 0 if has_batch else batch))
            has_batch = True
    return tuple(shape)


def _with_size(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


class State:
    """With `keeps_on_empty`, an output without elements leaves the carried input as it is."""

    def __init__(self, carrier: Carrier, initial: Mapping[str, Array], keeps_on_empty: bool) -> None:
        self.carrier, self.initial, self.keeps_on_empty = carrier, initial, keeps_on_empty
        self.held: Held | None = None  # Replaced in one assignment, which nothing can interrupt.
        self.expected_length = 0  # What the caches will reach, if the caller knows.

    def _start(self, given: Sequence[Array]) -> Held:
        carrier = self.carrier
        sizes = {
            name: size
            for spec, array in zip(carrier.given, given, strict=True)
            for name, size in zip(spec.shape or (), array.shape, strict=False)
            if isinstance(name, str)
        }
        batch = next((array.shape[0] for array in given if array.ndim), 1)

        def first_value(spec: TensorSpec) -> Array:
            if spec.name in self.initial:
                return self.initial[spec.name]
            axis = carrier.growing_axes.get(spec.name)
            shape = _starting_shape(spec, axis, sizes, batch)
            seen = carrier.seen_shapes.get(spec.name, shape)
            return np.zeros(
                [size if size or at == axis else seen[at] for at, size in enumerate(shape)], spec.dtype
            )

        buffers = [first_value(cache.spec) for cache in carrier.caches]
        lengths = [buffer.shape[cache.axis] for cache, buffer in zip(carrier.caches, buffers, strict=True)]
        return Held([*map(first_value, carrier.replaced)], buffers, lengths, -1)

    def first_shapes(self, given: list[Array]) -> dict[str, Shape]:
        """Of the carried inputs. Where the file leaves the size of a cache's heads open, a run shows it."""
        if any(buffer.shape.count(0) > 1 for buffer in self._start(given).buffers):
            State(self.carrier, self.initial, self.keeps_on_empty).run(given)
        held = self._start(given)
        specs = (*self.carrier.replaced, *(cache.spec for cache in self.carrier.caches))
        return {spec.name: x.shape for spec, x in zip(specs, held.replaced + held.buffers, strict=True)}

    def _with_room(self, held: Held, count: int) -> Held:
        """For so many more positions. Doubling makes the moves few, and one buffer moves at a time."""
        free = []
        for index, (cache, length) in enumerate(zip(self.carrier.caches, held.lengths, strict=True)):
            old, axis = held.buffers[index], cache.axis
            if length + count >= old.shape[axis]:
                capacity = max(2 * (length + count), self.expected_length + 1, _LEAST_ROOM)
                new = aligned_empty(_with_size(old.shape, axis, capacity), old.dtype)
                filled = (*[slice(None)] * axis, slice(length))
                new[filled] = old[filled]
                held.buffers[index] = new
            free.append(held.buffers[index].shape[axis] - length)
        return held._replace(room=min(free) - 1)

    def _meeting(self, held: Held, need: NeedsRoom) -> Held:
        """The later caches most likely need the same."""
        caches = self.carrier.caches
        first = next(index for index, cache in enumerate(caches) if cache.spec.name == need.name)
        axis, old = caches[first].axis, held.buffers[first].shape
        if _with_size(old, axis, 0) != (empty := _with_size(need.shape, axis, 0)):
            for index, cache in enumerate(caches[first:], first):
                if (held.buffers[index].shape, cache.axis, held.lengths[index]) == (old, axis, 0):
                    held.buffers[index] = np.empty(empty, cache.spec.dtype)
                    self.carrier.seen_shapes[cache.spec.name] = need.shape
        return self._with_room(held, need.shape[axis] - held.lengths[first])

    def _guessed_growth(self, given: Sequence[Array]) -> int:
        """A wrong guess costs only a second attempt at lowering."""
        return min(given[0].shape[1], _MOST_GUESSED) if given and given[0].ndim > 1 else 1

    def run(self, given: list[Array]) -> list[Array]:
        """The outputs that are not carried."""
        carrier, held = self.carrier, self.held or self._start(given)
        if carrier.caches and (count := self._guessed_growth(given)) > held.room:
            held = self._with_room(held, count)
        while True:
            try:
                results = carrier.run(given + held.replaced + held.buffers, held.lengths)
                break
            except NeedsRoom as need:
                held = self._meeting(held, need)
        shown, first_cache = len(carrier.outputs), len(carrier.outputs) + len(held.replaced)
        replaced = results[shown:first_cache]
        if self.keeps_on_empty:
            replaced = [new if new.size else old for old, new in zip(held.replaced, replaced, strict=True)]
        self.held = self._advanced(held, replaced, results[first_cache:])
        return results[:shown]

    def _advanced(self, held: Held, replaced: list[Array], successors: Sequence[Array]) -> Held:
        buffers, lengths, most_added = list(held.buffers), list(held.lengths), 0
        for index, successor in enumerate(successors):
            if successor.ndim > buffers[index].ndim and not successor.size:
                most_added = max(most_added, len(successor) - lengths[index])
                lengths[index] = len(successor)
                continue
            cache = self.carrier.caches[index]
            if successor.ndim != buffers[index].ndim:
                raise ValueError(
                    f"the input {cache.spec.name!r}, {cache.spec}, cannot take shape {successor.shape}"
                )
            buffers[index], lengths[index], most_added = successor, successor.shape[cache.axis], held.room + 1
        return Held(replaced, buffers, lengths, held.room - most_added)


class FixedState(State):
    """For one plan whose shapes never change. On a tiny model, the steps above would take most of a run."""

    def __init__(self, carrier: Carrier, initial: Mapping[str, Array], stage: Stage) -> None:
        super().__init__(carrier, initial, keeps_on_empty=False)
        self._stage, shown = stage, len(carrier.outputs)
        names = [spec.name for spec in (*carrier.given, *carrier.replaced)]
        self._arguments = [*map(names.index, stage.arguments)]
        self._shown, self._carried = carrier.places[:shown], carrier.places[shown:]

    def run(self, given: list[Array]) -> list[Array]:
        for spec, array in zip(self.carrier.given, given):  # noqa: B905 (a keyword slows every run)
            if array.shape != spec.shape:
                check_shape(spec, array.shape)
        stage, arrays = self._stage, given + (self.held or self._start(given)).replaced
        results = [*map(np.empty, stage.shapes, stage.dtypes)]
        run_plan(stage.plan, [*map(arrays.__getitem__, self._arguments), *results])
        self.held = Held([*map(results.__getitem__, self._carried)], [], [], -1)
        return [*map(results.__getitem__, self._shown)]
