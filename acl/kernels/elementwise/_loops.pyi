from typing_extensions import disjoint_base

from acl.runtime._engine import Loop

MAX_OPERANDS: int
OPERAND_UKERNELS: int

@disjoint_base
class ElementwiseLoop(Loop): ...

@disjoint_base
class QuantizedMapLoop(Loop): ...
