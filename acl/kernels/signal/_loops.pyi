from acl.runtime._engine import Loop

LARGEST_RADIX: int
CONVOLUTION_QUARTERS: int
PLAN_BYTES: int

class FftLoop(Loop): ...
