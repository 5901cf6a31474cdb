"""Random numbers from a counter; see csrc/loops/random.h."""

from __future__ import annotations

import hashlib
import os

import numpy as np

from acl.core import dtypes, registry
from acl.core.dtypes import S64, U64, DType
from acl.core.pack import Slot
from acl.core.tensor_info import Shape, TensorInfo
from acl.core.window import Window
from acl.kernels.elementwise._loops import RANDOM_BLOCK, ChoiceLoop, DrawLoop, NoiseLoop
from acl.runtime.native_kernel import NativeKernel, UnsupportedStrides, in_slots

_KEY = TensorInfo((1,), U64)
_CYCLES_PER_SAMPLE = 100
# Generators without a seed mix this into each key, so that a forked child does not repeat its parent.
_SALT = np.zeros(1, U64)


def _renew_salt() -> None:
    _SALT[:] = np.frombuffer(os.urandom(8), U64)


os.register_at_fork(after_in_child=_renew_salt)


class Generator:
    """A series of draws, which goes on through every plan and thread that uses it.

    Those with equal seeds repeat each other. A seed is any value whose `repr` says all about it.
    """

    def __init__(self, seed: object = None) -> None:
        self.is_seeded = seed is not None
        text = repr(seed).encode() if self.is_seeded else os.urandom(16)
        start = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")
        self.state = np.array([start, 0], U64)


class CpuDrawKernel(NativeKernel, DrawLoop):
    """Each run gives the key of a generator's next draw."""

    def __init__(self, generator: Generator) -> None:
        row = registry.select("random_key", "u64")
        self._configure(
            {"salt_mask": 0 if generator.is_seeded else -1},
            [row],
            {"generator": generator.state, "salt": _SALT, "new_key": (Slot.DST, _KEY)},
            Window([(0, 1, 1)]),
            cycles=row.cost / 8,
        )


class CpuNoiseKernel(NativeKernel, NoiseLoop):
    """The numbers of a key. `terms` are the fields of `acl_noise_params`, in order."""

    def __init__(
        self,
        op: str,
        shape: Shape,
        dtype: DType,
        terms: tuple[float, float, float, float],
        dst: TensorInfo | None = None,
    ) -> None:
        dst, row = self._destination(op, dst, shape, dtype), registry.select(op, dtypes.token(dtype))
        if not dst.is_contiguous:
            raise UnsupportedStrides(f"{op}: the destination must be contiguous")
        self._configure(
            dict(zip(("a", "b", "least", "most"), terms, strict=True)),
            [row],
            {"noise_key": (Slot.SRC, _KEY), "noise": (Slot.DST, dst)},
            Window([(0, dst.size, RANDOM_BLOCK)]),
            cycles=row.cost * dst.size / 8,
        )


class CpuChoiceKernel(NativeKernel, ChoiceLoop):
    """For each contiguous row of float32 weights, `samples` of its indices, in proportion to them."""

    def __init__(self, weights: TensorInfo, samples: int) -> None:
        (rows, classes), row = weights.shape, registry.select("random_choice", "fp32")
        self._configure(
            {"classes": classes, "samples": samples},
            [row],
            in_slots(TensorInfo((rows, samples), S64), key=_KEY, weights=weights),
            Window([(0, rows, 1)]),
            cycles=rows * (row.cost * classes / 8 + _CYCLES_PER_SAMPLE * samples),
            scratch_bytes=8 * classes,
        )

    def _refusal(self) -> Exception:
        return ValueError("cannot sample from a row that has a NaN, an infinite weight or no possible class")
