"""Turns a Python function on symbolic tensors into a cached, compiled call on arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from acl.core import dtypes
from acl.core.dtypes import Array
from acl.core.quantization import QTensor
from acl.core.records import Record
from acl.core.sizes import example
from acl.core.tensor_info import TensorInfo, may_overlap_itself
from acl.ops.movement import memory
from acl.ops.promotion import Literal
from acl.ops.quantized.tensor import Quantized
from acl.plan.builder import build_plan
from acl.plan.tensor import Tensor
from acl.runtime._call import CachedCall, DirectCall, Entry, Role, as_keyed
from acl.runtime.cache import PlanCache, Recent

# The most that one function or operator keeps, both of templates and of their bindings.
_CACHED_PLANS, _CACHED_BYTES = 256, 32 << 20


class Nested(Record):
    """Results that are no plain sequence: `wrap` makes the return value from their arrays."""

    tensors: list[Tensor]
    wrap: Callable[[list[Array]], Any]


class Trace:
    """One call's arguments as symbolic tensors."""

    def __init__(
        self, name: str, operands: Sequence[Any], sizes: Sequence[int], bf16: bool, takes_complex: bool
    ) -> None:
        self.name, self._takes_bf16 = name, bf16
        self._types = dtypes.ALL + dtypes.COMPLEX * takes_complex
        self.inputs: list[Tensor] = []
        self._operands: Iterator[Any] = iter(operands)
        self._sizes = iter(sizes)  # As the call's key has them.
        self.positions: dict[str, int] = {}  # Among the inputs, of each tensor that was passed.
        self.cautions: list[tuple[int, float, float, bytes]] = []

    def _info(self, array: Array) -> TensorInfo:
        words = [next(self._sizes) for _ in range(2 * array.ndim)]
        assert [*map(example, words[::2])] == [*array.shape]
        return TensorInfo(words[::2], array.dtype, words[1::2])

    def symbolic(self, role: Role, value: Any, may_be_none: bool = True) -> Any:
        if role is Role.TENSORS and value is None and not may_be_none:
            raise TypeError(f"{self.name} takes a list or tuple of arrays, not None")
        if role is Role.TENSORS and value is not None:
            return [self.symbolic(Role.TENSOR, item, False) for item in value]
        if role is Role.TENSOR and value is None and not may_be_none:
            raise TypeError(f"{self.name}: expected an array, not None")
        if role is not Role.TENSOR or value is None:
            return as_keyed(value, self._sizes)
        operand = next(self._operands)
        if type(value) in (list, tuple):
            dtypes.require(self.name, operand.dtype, self._types)
        if type(value) in (int, float, list, tuple):
            self.inputs.append(
                Literal(operand, self._info(operand) if type(value) in (list, tuple) else None)
            )
            return self.inputs[-1]
        if not (self._takes_bf16 and dtypes.is_bf16(operand.dtype)):
            dtypes.require(self.name, operand.dtype, self._types)
        self.inputs.append(memory.placeholder(self._info(operand)))
        tensor = self.inputs[-1] if operand.flags.aligned else memory.copy(self.inputs[-1])
        return Quantized(tensor, value._quantization) if isinstance(value, QTensor) else tensor

    def check_kind_of_out(self, returned: Any, out: Any) -> None:
        if isinstance(returned, Quantized):
            if not isinstance(out, QTensor):
                raise TypeError(f"{self.name}: the result is quantized, so out must be a QTensor")
            if out._quantization != returned.quantization:
                raise ValueError(
                    f"{self.name}: out must have {returned.quantization}, not {out._quantization}"
                )
        elif isinstance(out, QTensor):
            raise TypeError(f"{self.name}: out is a QTensor but the result is not; pass requantize= too")

    def _destination(self, result: Tensor, out: Array) -> Tensor:
        target = memory.placeholder(self._info(out))
        if target.shape != result.shape or out.dtype != result.dtype:
            raise ValueError(
                f"{self.name}: out must be {result.dtype} of shape {result.shape}, "
                f"not {out.dtype} of shape {out.shape}"
            )
        if may_overlap_itself(target.info):
            raise ValueError(f"{self.name}: the elements of out overlap each other (strides {out.strides})")
        if out.flags.aligned and memory.is_whole(result) and target.info.is_contiguous:
            return result
        (memory.deliver if out.flags.aligned else memory.copy)(result, target)
        return target

    def finish(self, returned: Any, out: Array | None) -> Entry:
        wrap: Callable[[list[Array]], Any] | None = None if isinstance(returned, Tensor) else type(returned)
        if isinstance(returned, Quantized):
            returned, wrap = returned.values, returned.quantization.attach
        elif isinstance(returned, Nested):
            returned, wrap = returned
        is_single = isinstance(returned, Tensor)
        if out is None:
            results = memory.as_results([returned] if is_single else returned)
        elif not is_single:
            raise ValueError(f"{self.name}: this call has several results, so it cannot take out")
        else:
            results = [self._destination(returned, out)]
        plan = build_plan([*self.inputs, *results])
        conversions = [
            (index, tensor.dtype)
            for index, tensor in enumerate(self.inputs)
            if isinstance(tensor, Literal) and tensor.needs_conversion(self.name)
        ]
        in_place = [] if out is None else plan.in_place_arguments()
        return Entry(plan, [result.info for result in results], conversions, in_place, wrap, self.cautions)


_current_trace: ContextVar[Trace] = ContextVar("acl_trace")


def warn_if_within(parameter: str, low: float, high: float, message: str) -> None:
    """For a function's body, which sees no values: each call warns if that tensor has one in the range."""
    trace = _current_trace.get()
    if parameter in trace.positions:
        trace.cautions.append((trace.positions[parameter], low, high, f"{trace.name}: {message}".encode()))


class TracedCall(CachedCall, DirectCall):
    """`roles` has the parameters in order, `optional` those that may be None. `bf16` lets that type in."""

    def __init__(
        self,
        name: str,
        lower: Callable[..., Any],
        roles: dict[str, Role],
        positional: int,
        optional: set[str],
        bf16: bool = False,
        takes_complex: bool = False,
    ) -> None:
        cache = PlanCache(Recent(_CACHED_PLANS, _CACHED_BYTES), Recent(_CACHED_PLANS, _CACHED_BYTES))
        super().__init__(name, bytes(list(roles.values())[:positional]), roles, cache)
        self._name, self._lower, self._roles, self._optional = name, lower, roles, optional
        self._positional, self._takes_bf16 = list(roles)[:positional], bf16
        self._takes_complex = takes_complex

    def _trace(self, family: Hashable, words: list[int], *call: Any) -> Entry:
        """Only what has differed between calls becomes a size."""
        return self._cache.trace(
            family, words, [False] * len(words), lambda tape: self._compile(tape.words, *call)
        )

    def _compile(
        self,
        sizes: Sequence[int],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        operands: list[Any],
        out: Array | None,
    ) -> Entry:
        trace = Trace(self._name, operands, sizes, self._takes_bf16, self._takes_complex)

        def symbolic(name: str, value: Any) -> Any:
            role = self._roles.get(name, Role.OPTION)
            if role is Role.TENSOR and value is not None:
                trace.positions[name] = len(trace.inputs)
            return trace.symbolic(role, value, name in self._optional)

        positional = [*map(symbolic, itertools.chain(self._positional, itertools.repeat("")), args)]
        named = {k: symbolic(k, v) for k, v in kwargs.items() if self._roles.get(k) is not Role.OUT}
        token = _current_trace.set(trace)
        try:
            returned = self._lower(*positional, **named)
        finally:
            _current_trace.reset(token)
        if out is not None:
            trace.check_kind_of_out(returned, kwargs["out"])
        return trace.finish(returned, out)

    def _assign(self, result: Any, out: Any) -> Any:
        return _copy(result, out=out)


_copy = TracedCall(
    "out", lambda x: x, {"x": Role.TENSOR, "out": Role.OUT}, 1, set(), bf16=True, takes_complex=True
)
