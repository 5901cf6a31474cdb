"""`acl info MODEL`."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import sys
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from acl.cli import info
from acl.cli.sizes import chosen_shapes, describe_shapes, example_inputs, suggesting_shapes
from acl.core.dtypes import BOOL
from acl.core.tensor_info import Shape
from acl.graph.errors import ModelError
from acl.graph.files import ModelFiles
from acl.graph.network import import_reader
from acl.graph.spec import TensorSpec
from acl.runtime._engine import Stopped, stop_request

if TYPE_CHECKING:
    from acl.cli.outline import Outline
    from acl.graph.execution.model import Model
    from acl.graph.execution.stages import Stage

# On inputs that mean nothing, a loop may never end. In seconds.
_PATIENCE = 10
_UNITS = ((1e9, "billion"), (1e6, "million"))


def _print_ends(inputs: Iterable[str], outputs: Iterable[str]) -> None:
    print(
        *(f"input   {text}" for text in inputs),
        *(f"output  {text}" for text in outputs),
        sep="\n",
        end="\n\n",
    )


def _described(spec: TensorSpec) -> str:
    steps = "" if spec.scale is None else f", scale {spec.scale:.6g}, zero point {spec.zero_point}"
    return f"{spec.name}: {spec}{steps}"


def _count(number: float) -> str:
    unit, word = next((pair for pair in _UNITS if number >= pair[0]), (0, ""))
    return f"{number / unit:.2f} {word}" if unit else f"{number:,.0f}"


def _print_contents(declared: Outline) -> None:
    operators = info.listed(f"{count} {kind}" for kind, count in declared.operators.most_common())
    info.print_fields({"operators": operators or "none", "parameters": _count(declared.parameters)})


def _loaded(path: str) -> Model:
    """Prints what the file declares, also if it is then refused."""
    from acl.cli import outline

    try:
        model = import_reader()(ModelFiles.of(path))
    except ModelError:
        with contextlib.suppress(ValueError, ImportError):
            declared = outline.read(ModelFiles.of(path))
            _print_ends(declared.inputs, declared.outputs)
            _print_contents(declared)
            sys.stdout.flush()
        raise
    _print_ends(map(_described, model.inputs), map(_described, model.outputs))
    _print_contents(outline.read(ModelFiles.of(path)))
    return model


def _operations(stage: Stage) -> float:
    flops = [step.kernel._flops for step in stage.plan.steps]
    for first, end, rounds, condition in stage.plan.repetitions:
        if condition is None:
            flops[first:end] = [count * rounds for count in flops[first:end]]
    return sum(flops)


def _working_bytes(stage: Stage) -> int:
    results = (
        math.prod(shape) * dtype.itemsize for shape, dtype in zip(stage.shapes, stage.dtypes, strict=True)
    )
    return int(stage.plan.arena_bytes + sum(results))


def show(options: argparse.Namespace) -> None:
    """A model's inputs and outputs, its cost, the steps of its first plan, and what makes it plan again."""
    import_reader()  # So that modules do not count as the model's memory.
    before = info.peak_memory()
    model = _loaded(options.model)
    shapes = chosen_shapes(model, dict(options.shape))
    with suggesting_shapes(model.inputs):
        stage = _first_stage(model, shapes)
    loading = info.peak_memory() - before
    stages, failure = _stages(model, shapes)
    operations = _count(sum(map(_operations, stages or [stage])))
    is_partial = bool(failure) or any(
        each.tasks or any(r.condition for r in each.plan.repetitions) for each in stages
    )
    steps = stage.plan.steps
    rows = [
        (kernel.name, f"{kernel.dst.dtype}{list(kernel.dst.shape)}", label) for kernel, label, *_ in steps
    ]
    rows.insert(0, ("kernel", "result", "node"))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    stored = sum(map(os.path.getsize, model.files.paths()))
    working = max(map(_working_bytes, (stage, *stages)))
    info.print_fields(
        {
            "plan for": describe_shapes(model.inputs, shapes) or "no inputs",
            "operations": "at least " * is_partial + f"{operations} in products",
            "memory": "{} on disk, {} to load, {} more to run".format(
                *map(info.amount, (stored, loading, working))
            ),
            "steps": str(len(steps)),
            "arena": info.amount(stage.plan.arena_bytes),
        }
    )
    print()
    for kernel, result, label in rows:
        print(f"{kernel:<{widths[0]}}  {result:<{widths[1]}}  {label}")
    if model.left_in_float:
        print("\nLeft in float:", *model.left_in_float, sep="\n  ")
    # A plan treats a size of 1 apart, so that hides what it does with others. Some models take no other.
    if (wider := tuple(map(_without_ones, model.inputs, shapes))) != shapes:
        stages += _stages(model, wider)[0]
    for heading, nodes in (
        ("Planned again for each shape:", [str(node) for stage in stages for node in stage.pinning]),
        ("Planned again for each value that data gives it:", list(_taking_values(stages))),
    ):
        if nodes:
            print(f"\n{heading}", *dict.fromkeys(nodes), sep="\n  ")
    tasks = [task.node for stage in stages for task in stage.tasks if task.node.op == "acl.Loop"]
    if tasks:
        print("\nRun trip by trip, outside the plans:", *dict.fromkeys(map(str, tasks)), sep="\n  ")
    if failure:
        print(f"\nNot every plan was examined, since a run on simple inputs failed: {failure}")
    if stage.rest is not None:
        start = (
            f"from {stage.rest.waiting} onwards" if stage.rest.awaited else f"after {stage.tasks[-1].node}"
        )
        print(f"\nThe plans {start} are made as the model runs.")


def _without_ones(spec: TensorSpec, shape: Shape) -> Shape:
    pairs = zip(shape, spec.shape or [None] * len(shape), strict=True)
    return tuple(2 if size == 1 != declared else size for size, declared in pairs)


def _first_stage(model: Model, shapes: tuple[Shape, ...]) -> Stage:
    if model.takes_containers:
        return model.start(example_inputs(model.inputs, shapes))[0]
    return model.first_stage(shapes)


@contextlib.contextmanager
def _stopped_after(seconds: float) -> Iterator[None]:
    request = np.zeros(1, bool)
    timer, token = threading.Timer(seconds, request.fill, [True]), stop_request.set(request)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        stop_request.reset(token)


def _stages(model: Model, shapes: tuple[Shape, ...]) -> tuple[list[Stage], Exception | None]:
    """Only a run reaches those after the first. It may refuse inputs that mean nothing."""
    stages: list[Stage] = []
    try:
        stages.append(_first_stage(model, shapes))
        if stages[0].rest is not None:
            with _stopped_after(_PATIENCE):
                model.runner.run(*model.start(example_inputs(model.inputs, shapes)), stages)
    except Stopped:
        return stages, TimeoutError(f"it had not ended after {_PATIENCE} seconds")
    except (ValueError, MemoryError) as error:
        return stages, error
    return stages, None


def _taking_values(stages: list[Stage]) -> Iterator[str]:
    """The nodes that wait for more than counts or one condition."""
    from acl.graph.execution.stages import is_counted

    for rest in (stage.rest for stage in stages if stage.rest):
        awaited = [(v.dtype, math.prod(v.shape)) for v in rest.values if v.name in rest.awaited]
        if any(not is_counted(dtype, size) and size > (dtype == BOOL) for dtype, size in awaited):
            yield str(rest.waiting)
