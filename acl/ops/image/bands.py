"""Finds runs of image kernels whose intermediates would leave the cache, and chains them.

Expand, depthwise and project is the usual run. Results are the same to the bit either way.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from acl.core.cpu import cpu_info
from acl.core.dtypes import Array
from acl.core.pack import SOURCE_SLOTS, Slot
from acl.core.sizes import maximum, minimum, roughly_exceeds, select
from acl.kernels.image._loops import MAX_LINKS
from acl.kernels.image.chain import CpuChainKernel, Link, band_bytes, banding_of, can_link
from acl.ops.movement import memory
from acl.plan.tensor import Step, Storage, Tensor
from acl.runtime.profiling.events import Label

# As shares of L2, measured on Zen 3: the most that the weights may take, since every band reads
# them; what weights and bands take together; and the least size of an intermediate worth a band.
_WEIGHT_SHARE, _TOTAL_SHARE, _WORTHWHILE_SHARE = 0.45, 0.75, 0.1
# Threads divide a chain by rows only, and each repeats the rows at its edges.
_ROWS_FOR_EACH_CORE = 3


def _weight_bytes(steps: Sequence[Step]) -> int:
    return sum(t.info.nbytes for step in steps for t in step.tensors.values() if t.is_known)


def _feeds(writer: Step, reader: Step, uses: Counter[Storage]) -> bool:
    """Whether the reader alone takes what the writer makes, as the same rows of the same images."""
    written, read = writer.tensors[Slot.DST], reader.tensors[Slot.SRC_0]
    made, taken = banding_of(writer.kernel), banding_of(reader.kernel)
    is_private = uses[written.storage] == 2 and written.fills_storage and read.fills_storage
    return is_private and (made.images, made.vertical.output) == (taken.images, taken.vertical.input)


def _can_extend(run: list[Step], step: Step) -> bool:
    last, is_product = run[-1].tensors, banding_of(run[-1].kernel).pixels_per_row > 0
    # A narrow tensor is the cheapest place to end a chain.
    has_narrowed = len(run) > 1 and is_product and last[Slot.DST].size < last[Slot.SRC_0].size
    outside = sum(not t.is_known for link in (*run, step) for t in link.tensors.values()) - 2 * len(run)
    fits = _weight_bytes([*run, step]) <= _WEIGHT_SHARE * cpu_info().l2_bytes and outside <= len(SOURCE_SLOTS)
    images, vertical, _ = banding_of(step.kernel)
    if not fits or has_narrowed or len(run) == MAX_LINKS:
        return False
    return roughly_exceeds(images * vertical.output + 1, _ROWS_FOR_EACH_CORE * len(cpu_info().cores))


def _runs(steps: Sequence[Step], uses: Counter[Storage]) -> Iterator[list[Step]]:
    open_runs: dict[Storage, list[Step]] = {}
    for step in steps:
        if not (can_link(step.kernel) and step.kernel.dst.size) or step.repetition:
            continue
        source = step.tensors[Slot.SRC_0].storage
        run = open_runs.get(source)
        run = open_runs.pop(source) if run and _feeds(run[-1], step, uses) and _can_extend(run, step) else []
        target = step.tensors[Slot.DST].storage
        if target in open_runs:  # Several steps write their own parts of a concatenation.
            yield open_runs.pop(target)
        open_runs[target] = [*run, step]
    yield from open_runs.values()


def _band_rows(run: Sequence[Step]) -> int:
    room = _TOTAL_SHARE * cpu_info().l2_bytes - _weight_bytes(run)
    kernels = [step.kernel for step in run]
    height = banding_of(kernels[-1]).vertical.output
    one, two, all_rows = (sum(band_bytes(kernels, rows)) for rows in (1, 2, height))
    fitting = 1 + math.floor((room - one) / maximum(1, two - one))
    return select(all_rows <= room, height, maximum(1, minimum(fitting, height)))


def _chain(run: Sequence[Step]) -> Step:
    tensors: dict[Slot, Tensor] = {}
    links = []
    for step in run:
        operands: dict[Slot, Array | Slot] = {}
        for slot, tensor in step.tensors.items():
            if (slot == Slot.SRC_0 and step is not run[0]) or (slot == Slot.DST and step is not run[-1]):
                continue
            if tensor.is_known:
                operands[slot] = memory.evaluate(tensor)
            else:
                own = operands[slot] = (
                    slot if slot == Slot.DST else SOURCE_SLOTS[len(tensors.keys() - {Slot.DST})]
                )
                tensors[own] = tensor
        links.append(Link(step.kernel, operands))
    kernel = CpuChainKernel.configure(links, {slot: t.info for slot, t in tensors.items()}, _band_rows(run))
    return Step(kernel, tensors, Label.joined([step.label for step in run]))


def chain_bands(steps: list[Step], uses: Counter[Storage]) -> list[Step]:
    """A rewrite in which a chain takes the place of each worthwhile run's last step."""
    replacements: dict[Step, Step | None] = {}
    for run in _runs(steps, uses):
        largest = maximum(0, *(step.kernel.dst.nbytes for step in run[:-1]))
        if roughly_exceeds(largest, _WORTHWHILE_SHARE * cpu_info().l2_bytes):
            replacements |= dict.fromkeys(run) | {run[-1]: _chain(run)}
    return [kept for step in steps if (kept := replacements.get(step, step))]
