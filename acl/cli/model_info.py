"""`acl info MODEL`."""

from __future__ import annotations

import argparse

from acl.cli import info
from acl.cli.sizes import chosen_shapes, describe_shapes
from acl.graph.files import ModelFiles
from acl.graph.network import import_reader


def show(options: argparse.Namespace) -> None:
    """A model's inputs and outputs, and the steps of its first plan."""
    model = import_reader()(ModelFiles.of(options.model))
    for heading, specs in ("input", model.inputs), ("output", model.outputs):
        for spec in specs:
            print(f"{heading:<7} {spec.name}: {spec}")
    shapes = chosen_shapes(model.inputs, dict(options.shape))
    stage = model.first_stage(shapes)
    steps = stage.plan.steps
    rows = [
        (kernel.name, f"{kernel.dst.dtype}{list(kernel.dst.shape)}", label) for kernel, label, *_ in steps
    ]
    rows.insert(0, ("kernel", "result", "node"))
    widths = [max(len(row[column]) for row in rows) for column in (0, 1)]
    print()
    info.print_fields(
        {
            "plan for": describe_shapes(model.inputs, shapes) or "no inputs",
            "steps": str(len(steps)),
            "arena": f"{stage.plan.arena_bytes / info.MIB:.1f} MiB",
        }
    )
    print()
    for kernel, result, label in rows:
        print(f"{kernel:<{widths[0]}}  {result:<{widths[1]}}  {label}")
    if model.left_in_float:
        print("\nLeft in float:", *model.left_in_float, sep="\n  ")
    if stage.rest is not None:
        print(
            f"\nThe plans from {stage.rest.nodes[-1]} onwards depend on data, and are made as the model runs."
        )
