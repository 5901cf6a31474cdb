"""A few image kernels run together on bands of rows, which stay in cache between them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from acl.core.dtypes import Array
from acl.core.pack import Slot
from acl.core.records import Record
from acl.core.sizes import maximum, minimum
from acl.core.tensor_info import TensorInfo, round_up
from acl.core.window import Window
from acl.kernels.image._loops import AT_ADDRESS, IN_OWN_BAND, IN_PREVIOUS_BAND, MAX_TENSORS, ChainLoop
from acl.kernels.image.sliding import Banding
from acl.plan.arena import Lifetime, lay_out
from acl.runtime import guards
from acl.runtime._engine import PAGE, address_of
from acl.runtime.arrays import ALIGNMENT
from acl.runtime.native_kernel import NativeKernel
from acl.runtime.scheduling.splitting import Sharing

# A part recomputes the rows that it shares with its neighbour, so extra parts need at least this many.
_ROWS_WORTH_A_ROUND = 28


class Link(Record):
    """A kernel, and for each tensor that is not in a band: a constant, or the chain's slot for it."""

    kernel: NativeKernel
    operands: Mapping[Slot, Array | Slot]


def can_link(kernel: NativeKernel) -> bool:
    return getattr(kernel, "_banding", None) is not None


def banding_of(kernel: NativeKernel) -> Banding:
    banding: Banding = vars(kernel)["_banding"]
    return banding


def _row_bytes(kernel: NativeKernel) -> int:
    images, vertical, _ = banding_of(kernel)
    return kernel.dst.nbytes // (images * vertical.output)


def band_bytes(kernels: Sequence[NativeKernel], rows: int) -> list[int]:
    """The size of the band after each kernel but the last, for so many rows of the last output."""
    sizes = []
    for writer, reader in zip(kernels[-2::-1], kernels[:0:-1], strict=True):
        slide = banding_of(reader).vertical
        rows = minimum(slide.input, (rows - 1) * slide.stride + slide.reach)
        sizes.append(rows * _row_bytes(writer))
    return sizes[::-1]


def _layout(link: Link, slots: Sequence[Slot], band_offset: int) -> dict[str, Any]:
    kernel, banding = link.kernel, banding_of(link.kernel)
    places, addresses = [AT_ADDRESS] * MAX_TENSORS, [0] * MAX_TENSORS
    for index, entry in enumerate(kernel._tensor_order):
        operand = link.operands.get(entry) if isinstance(entry, Slot) else entry
        if isinstance(operand, Slot):
            places[index] = slots.index(operand)
        elif operand is not None:
            addresses[index] = address_of(operand)
        elif entry is not None:
            places[index] = IN_OWN_BAND if entry == Slot.DST else IN_PREVIOUS_BAND
    return {
        "places": places,
        "addresses": addresses,
        "vertical": banding.vertical._asdict(),
        "columns": kernel.window[0].end,
        "pixels_per_row": banding.pixels_per_row,
        "groups": kernel.window[2].end,
        "row_bytes": _row_bytes(kernel),
        "band_offset": band_offset,
    }


class CpuChainKernel(NativeKernel, ChainLoop):
    def __init__(self, links: Sequence[Link], infos: Mapping[Slot, TensorInfo], band_rows: int) -> None:
        kernels = [link.kernel for link in links]
        # The links' own scratch comes first, and then each band. The last link has no band.
        own = round_up(
            maximum(*(kernel._scratch_bytes for kernel in kernels)), PAGE if guards.are_on else ALIGNMENT
        )
        bands = {index: Lifetime(size, 0, 0) for index, size in enumerate(band_bytes(kernels, band_rows))}
        offsets, total, holes = lay_out(bands)
        layouts = [_layout(link, list(infos), own + offsets.get(i, 0)) for i, link in enumerate(links)]
        selectors = [kernel.name.partition("/")[2] for kernel in kernels]
        images, vertical, _ = banding_of(kernels[-1])
        self._links = links  # The loop holds only the addresses of their constants.
        self._is_float_product = any(kernel._is_float_product for kernel in kernels)
        self._configure(
            {
                "count": len(links),
                "links": [{"callee": k, "layout": at} for k, at in zip(kernels, layouts, strict=True)],
                "band_rows": band_rows,
            },
            [kernels[0]._row],
            list(infos.items()),
            Window([(0, 1, 1), (0, vertical.output, 1), (0, images, 1)]),
            cycles=sum(kernel._cycles for kernel in kernels),
            flops=sum(kernel._flops for kernel in kernels),
            sharing=Sharing(most_parts=images * maximum(1, vertical.output // _ROWS_WORTH_A_ROUND)),
            scratch_bytes=own + total,
            scratch_holes=[own + hole for hole in holes],
        )
        vars(self)["name"] = f"{type(self).__name__}/{'+'.join(selectors)}"
