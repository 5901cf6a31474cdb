"""Limits on what a model may ask for. Each is far above what real models need."""

from acl.graph.errors import ModelError

GIB = 1 << 30

OLDEST_OPSET = 7
# A newer one is accepted if the onnx package knows it.
TESTED_OPSET = 29
# Branches and loops within others, and functions that call functions.
NESTING = 24
# Once functions are expanded.
NODES = 1_000_000
# Constant folding may create this much, and this many times the size of the model's own weights.
FOLDED_BYTES, FOLDED_PER_WEIGHT_BYTE = 2 * GIB, 4
# One plan's intermediates and results together.
PLAN_BYTES = 16 * GIB
# Of a loop that nothing else can end. One that has a condition, or no number of trips, has no limit.
TRIPS = 1 << 31
SEQUENCE_LENGTH = 1 << 20
# What a loop collects, in a sequence or a scan output.
COLLECTED_BYTES = 4 * GIB
# What a network's cached plans may hold, its weights aside.
CACHED_BYTES = 64 << 20


def check_length(length: int, what: str = "a sequence") -> None:
    if length > SEQUENCE_LENGTH:
        raise ModelError(f"{what} would have {int(length):,} elements; the limit is {SEQUENCE_LENGTH:,}")


def check_bytes(what: str, nbytes: int, limit: int) -> None:
    if nbytes > limit:
        raise ModelError(f"{what} would take {nbytes / GIB:,.1f} GiB; the limit is {limit / GIB:,.1f} GiB")
