"""Arrays at chosen addresses."""

import math

import numpy as np

from acl.core.dtypes import Array, DType
from acl.core.sizes import plain
from acl.core.tensor_info import Shape, TensorInfo
from acl.runtime._engine import address_of

ALIGNMENT = 64


def aligned_empty(shape: Shape, dtype: DType, alignment: int = ALIGNMENT) -> Array:
    memory = np.empty(math.prod(shape) * dtype.itemsize + alignment, np.uint8)
    return np.ndarray(shape, dtype, memory, -address_of(memory) % alignment)


class _Memory:
    def __init__(self, interface: dict[str, object], owner: object) -> None:
        self.__array_interface__, self.owner = interface, owner


def view_at(address: int, info: TensorInfo, owner: object, writable: bool) -> Array:
    """An array over memory that `owner` keeps alive."""
    interface = {
        "version": 3,
        "data": (plain(address), not writable),
        "shape": tuple(map(plain, info.shape)),
        "strides": tuple(map(plain, info.strides)),
        "typestr": f"<u{info.dtype.itemsize}",
    }
    return np.asarray(_Memory(interface, owner)).view(info.dtype)
