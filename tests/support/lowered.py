"""Runs the lowering of an operator on arrays, with no model and so without the onnx package."""

import functools

from acl.ops.tracing import TracedCall
from acl.runtime._call import Role
from support.arrays import guarded
from support.splitting import assert_same_on_any_threads


def lowered(lowering, *arrays, **attributes):
    roles = {f"x{index}": Role.TENSOR for index in range(len(arrays))}
    call = TracedCall("lowered", functools.partial(lowering, **attributes), roles, len(roles), set())
    return assert_same_on_any_threads(lambda: call(*map(guarded, arrays)))
