from acl.runtime._engine import Loop

MAX_OPERANDS: int
OPERAND_UKERNELS: int

class ElementwiseLoop(Loop): ...
class QuantizedMapLoop(Loop): ...
