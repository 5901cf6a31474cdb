"""The base class of the kernels whose loop is compiled."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np

from acl.core.cpu import CPUInfo, cpu_info
from acl.core.dtypes import Array, DType
from acl.core.pack import Slot, TensorPack, ThreadInfo
from acl.core.records import Record
from acl.core.registry import Row
from acl.core.sizes import Binding, identity, maximum, minimum, select
from acl.core.status import Status, shown_as
from acl.core.tensor_info import Shape, TensorInfo, distinct_bytes, may_overlap_itself
from acl.core.window import Window, is_empty
from acl.runtime import guards
from acl.runtime._engine import CONSTANTS, FIRST_ARGUMENT, MAX_DIMS, Loop, Program, Team, address_of
from acl.runtime.kernel import Kernel
from acl.runtime.scheduling import thread_policy
from acl.runtime.scheduling.splitting import Sharing, Split

# A dimension with this many iterations keeps a large machine busy, so no inner one is split.
_AMPLE_ITERATIONS = 64
# How hard NumPy may search before it assumes that two arrays overlap.
_OVERLAP_EFFORT = 10_000
_PLAIN_SHARING = Sharing()

CALLING_THREAD = Team()
CALLING_THREAD._requested_threads = 1

# What a loop is given as a tensor: a slot of the pack, a table of the kernel's own, or nothing.
Operand: TypeAlias = "tuple[Slot, TensorInfo | None] | Array | None"
_Entry = TypeVar("_Entry")


_shared_kernels: ContextVar[dict[Hashable, list[Any]] | None] = ContextVar("acl_kernels", default=None)


@contextlib.contextmanager
def sharing_kernels() -> Iterator[None]:
    """Inside, equal arguments give one kernel. A network's layers repeat a few dozen configurations."""
    token = _shared_kernels.set({})
    try:
        yield
    finally:
        _shared_kernels.reset(token)


_products_flush = ContextVar("acl_products_flush", default=False)


@contextlib.contextmanager
def flushing_products() -> Iterator[None]:
    """Products that are configured inside take subnormals as zero, which could slow them a hundredfold."""
    token = _products_flush.set(True)
    try:
        yield
    finally:
        _products_flush.reset(token)


class Place(Record):
    buffer: int
    offset: int
    advance: int = 0  # With each round.


@shown_as(ValueError)
class UnsupportedStrides(ValueError):
    """The kernel could do this work on a contiguous copy."""


def in_slots(dst: TensorInfo, **sources: TensorInfo | None) -> dict[str, Operand]:
    """A loop's tensors by name. The sources take the pack's slots in the order given."""
    numbered = {name: (Slot(index), info) for index, (name, info) in enumerate(sources.items())}
    return {**numbered, "dst": (Slot.DST, dst)}


def _in_order(entries: dict[str, _Entry] | Sequence[_Entry], names: Sequence[str]) -> Sequence[_Entry | None]:
    if not isinstance(entries, dict):
        return entries
    ordered: list[_Entry | None] = [None] * len(names)
    for name, entry in entries.items():
        ordered[names.index(name)] = entry
    return ordered


def _overlaps(a: Array, b: Array) -> bool:
    try:
        return np.shares_memory(a, b, max_work=_OVERLAP_EFFORT)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


class NativeKernel(Kernel, Loop):
    """A subclass validates its arguments in `__init__`, and ends by calling `_configure`."""

    # Whether the destination may be exactly one of the sources.
    _runs_in_place: ClassVar[bool] = False
    # A source for which that holds too, and whose place a plan gives to the result where it can.
    _may_overwrite: ClassVar[Slot | None] = None
    _needs_alignment: ClassVar[bool] = True
    _is_float_product = False

    dst: TensorInfo
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]
    _infos: dict[Slot, TensorInfo]
    _picks = False  # Whether it reads only as much of its source as it writes.
    _tensor_order: Sequence[Slot | Array | None]
    _row: Row
    _scratch_bytes: int
    _cycles: float

    @classmethod
    def configure(cls, *args: Any, **kwargs: Any) -> Self:
        """Check the arguments (listed in the class's documentation) and pick a micro-kernel."""
        shared = _shared_kernels.get()
        found: list[Self]
        try:
            found = [] if shared is None else shared.setdefault(identity((cls, args, kwargs)), [])
        except TypeError:  # Tables cannot be compared.
            found = []
        if not found:
            found.append(cls(*args, **kwargs))
            found[0]._arguments = args, kwargs
        return found[0]

    @classmethod
    def validate(cls, *args: Any, **kwargs: Any) -> Status:
        """Whether `configure` would accept these arguments, and if not, why."""
        try:
            cls(*args, **kwargs)
        except (TypeError, ValueError) as error:
            return Status(str(error))
        return Status()

    def _destination(self, op: str, dst: TensorInfo | None, shape: Shape, dtype: DType) -> TensorInfo:
        if dst is None:
            return TensorInfo(shape, dtype)
        self._require_infos(dst)
        if dst.shape != shape or dst.dtype != dtype:
            raise ValueError(
                f"{op}: the destination must be {dtype} of shape {shape}, "
                f"not {dst.dtype} of shape {dst.shape}"
            )
        if may_overlap_itself(dst):
            raise ValueError(f"{op}: the destination's elements overlap each other (strides {dst.strides})")
        return dst

    def _require_infos(self, *infos: object) -> None:
        for info in infos:
            if not isinstance(info, TensorInfo):
                raise TypeError(
                    f"{type(self).__name__} is configured with a TensorInfo, not {type(info).__name__}; "
                    "use TensorInfo.of(array)"
                )

    def _configure(
        self,
        params: Mapping[str, Any],
        ukernels: dict[str, Row | None] | Sequence[Row | None],
        tensors: dict[str, Operand] | Sequence[Operand],
        window: Window,
        *,
        cycles: float,
        flops: float = 0,
        scratch_bytes: int | dict[str, int] = 0,
        scratch_holes: Sequence[int] = (),
        split_dimension: int | None = None,
        sharing: Sharing = _PLAIN_SHARING,
    ) -> None:
        """Micro-kernels and tensors go by the names in the loop's ACL_LOOP, or as a list if all are alike.

        Named regions of scratch lie end to end, and the loop gets the place of each as `<name>_offset`.
        """
        if len(window) > MAX_DIMS:
            raise ValueError(f"{type(self).__name__} handles at most {MAX_DIMS} axes that cannot be merged")
        tensor_names, ukernel_names = self._names
        tensors, ukernels = _in_order(tensors, tensor_names), _in_order(ukernels, ukernel_names)
        if isinstance(scratch_bytes, dict):
            *offsets, total = itertools.accumulate(scratch_bytes.values(), initial=0)
            places = {f"{name}_offset": offset for name, offset in zip(scratch_bytes, offsets, strict=True)}
            params, scratch_bytes = {**params, **places}, total
        split_dimension = _widest_dimension(window) if split_dimension is None else split_dimension
        work = {**sharing._asdict(), "cycles": cycles, "dimension": split_dimension}
        flushes = self._is_float_product and _products_flush.get()
        self._set_up(params, [row.address if row else 0 for row in ukernels], work, window, flushes)
        if guards.are_on:
            scratch_bytes = self._guard_scratch(scratch_bytes, scratch_holes)
        infos = {entry[0]: entry[1] for entry in tensors if isinstance(entry, tuple) and entry[1] is not None}
        order = [(t[0] if t[0] in infos else None) if isinstance(t, tuple) else t for t in tensors]
        # Winograd's loops begin with a transform, but their tile does the work.
        main = ukernels[ukernel_names.index("tile") if "transform_input" in ukernel_names else 0]
        assert main is not None
        vars(self).update(
            name=f"{type(self).__name__}/{main.name}",
            window=window,
            split_dimension=split_dimension,
            dst=infos[Slot.DST],
            _row=main,
            _infos=infos,
            _tensor_order=order,
            _scratch_bytes=scratch_bytes,
            _cycles=cycles,
            _flops=flops,
            _bytes=2 * infos[Slot.DST].nbytes if self._picks else sum(map(distinct_bytes, infos.values())),
        )

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("name", "window", "split_dimension", "dst"):
            raise AttributeError(f"a configured kernel is immutable; configure another to change {name}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{self.name} over {self.window}>"

    def _writing_to(self, dst: TensorInfo) -> Self | None:
        """The same kernel for a destination with other strides, if it can have them."""
        (args, kwargs), code = self._arguments, type(self).__init__.__code__
        # A kernel says that it can by taking `dst`. One that was given it by position keeps that.
        if "dst" not in code.co_varnames[1 + len(args) : code.co_argcount + code.co_kwonlyargcount]:
            return None
        try:
            return self.configure(*args, **{**kwargs, "dst": dst})
        except UnsupportedStrides:
            return None

    def _refusal(self) -> Exception:
        """What to raise when the loop refuses the values in a tensor."""
        return ValueError(f"{self.name}: a tensor holds a value that is out of range")

    def get_mws(self, cpu_info: CPUInfo, thread_count: int) -> int:
        if not self._cycles:
            return self.small_network_mws
        workloads = self._workloads(thread_policy.machine(cpu_info), thread_count)
        return math.ceil(max(1, self.window[self.split_dimension].iterations) / workloads)

    def _mws_along(self, window: Window, dimensions: tuple[int, ...], cpu: CPUInfo, threads: int) -> int:
        def others(of: Window, excluded: tuple[int, ...]) -> int:
            return math.prod(entry.iterations for d, entry in enumerate(of) if d not in excluded)

        least = self.get_mws(cpu, threads) * others(self.window, (self.split_dimension,))
        return -(-least // max(1, others(window, dimensions)))

    def run_op(self, pack: TensorPack, window: Window, info: ThreadInfo) -> None:
        arrays = self._checked_arrays(pack)
        self._check_window(window)
        self._program(window, Split())._run(arrays, CALLING_THREAD)

    def _program(self, window: Window, split: Split) -> Program:
        places = {slot: Place(index, 0) for index, slot in enumerate(self._infos, FIRST_ARGUMENT)}
        steps = [] if is_empty(window) else [(self._over(window), self._tensors(places))]
        return Program(steps, 0, self._scratch_bytes, thread_policy.machine(cpu_info()), split=split)

    def _tensors(self, places: Mapping[Slot, Place]) -> list[Place]:
        return [
            places[entry]
            if isinstance(entry, Slot)
            else Place(CONSTANTS, 0 if entry is None else address_of(entry))
            for entry in self._tensor_order
        ]

    def _resolved(self, binding: Binding) -> Self:
        """This kernel for other sizes, as schedulers and profiles see it."""
        kernel = Loop.__new__(type(self))
        kernel._bind_from(self, binding)
        vars(kernel).update(binding.resolve(vars(self) | {"_arguments": None}))
        return kernel

    def _check_window(self, window: Window) -> None:
        if type(window) is not Window:
            raise TypeError(f"{self.name}: expected a Window, not {type(window).__name__}")
        for d in range(max(len(window), len(self.window))):
            part, whole = window[d], self.window[d]
            if part.start < whole.start or part.end > whole.end:
                raise ValueError(f"{self.name}: {window} reaches outside the kernel's {self.window}")
            off_grid = any(edge % whole.step and edge != whole.end for edge in part[:2])
            if part.step != whole.step or off_grid:
                raise ValueError(f"{self.name}: {window} must keep to the steps of {self.window}")

    def _checked_arrays(self, pack: TensorPack) -> list[Array]:
        arrays = {slot: self._checked_array(pack, slot) for slot in self._infos}
        for target in (slot for slot in arrays if slot >= Slot.DST):
            if not arrays[target].flags.writeable:
                raise ValueError(f"{self.name}: the tensor in {target.name} is read-only")
            for slot, array in arrays.items():
                is_same = self._infos[slot] == self.dst and address_of(array) == address_of(arrays[target])
                if (
                    slot != target
                    and not (is_same and (self._runs_in_place or slot == self._may_overwrite))
                    and _overlaps(array, arrays[target])
                ):
                    raise ValueError(f"{self.name}: {target.name} overlaps {slot.name}; use separate memory")
        return list(arrays.values())

    def _checked_array(self, pack: TensorPack, slot: Slot) -> Array:
        if slot not in pack:
            raise ValueError(f"{self.name}: the pack has no tensor in {slot.name}")
        tensor = pack[slot]
        if not isinstance(tensor, np.ndarray):
            raise TypeError(f"{self.name}: {slot.name} must be a NumPy array, not {type(tensor).__name__}")
        array = np.asarray(tensor)
        if TensorInfo.of(array) != self._infos[slot]:
            raise ValueError(
                f"{self.name}: {slot.name} was configured as {self._infos[slot]}, not {TensorInfo.of(array)}"
            )
        if self._needs_alignment and not array.flags.aligned:
            raise ValueError(f"{self.name}: {slot.name} is not aligned to its element size; pass a copy")
        return array


def _widest_dimension(window: Window) -> int:
    """The outermost dimension with ample iterations, or else the one with the most."""
    if len(window) == 1:
        return 0
    widest, most = 0, 0
    for d, entry in enumerate(window):
        count = minimum(entry.iterations, _AMPLE_ITERATIONS)
        widest, most = select(count >= most, d, widest), maximum(count, most)
    return widest
