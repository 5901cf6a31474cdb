from collections.abc import Sequence
from typing import Any

from typing_extensions import disjoint_base

from acl.core.dtypes import DType
from acl.core.tensor_info import Shape, TensorInfo
from acl.plan.tensor import Step, Storage, Tensor

@disjoint_base
class History:
    last: Step | None

@disjoint_base
class View:
    info: TensorInfo
    storage: Storage
    offset: int
    history: History
    def __init__(
        self, info: TensorInfo, storage: Storage, offset: int = 0, history: History | None = None
    ) -> None: ...
    @property
    def shape(self) -> Shape: ...
    @property
    def strides(self) -> Shape: ...
    @property
    def dtype(self) -> DType: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def is_constant(self) -> bool: ...
    @property
    def varies(self) -> bool: ...
    def _same_elements(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Tensor: ...
    def transpose(self, *axes: int) -> Tensor: ...
    def __getitem__(self, key: Any, /) -> Tensor: ...
