"""From files and folders to a network's inputs."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from acl.cli import files, images
from acl.cli.progress import Progress, warn
from acl.core.dtypes import Array
from acl.graph.calling import Runnable
from acl.graph.spec import checked_input


class Sample(NamedTuple):
    """The inputs of one run."""

    path: str
    arrays: dict[str, Array]
    notes: list[str]  # For each image, what was done to it.


def _is_named(argument: str) -> bool:
    return "=" in argument and not os.path.exists(argument)


def path_in(argument: str) -> str:
    return argument.partition("=")[2] if _is_named(argument) else argument


def _visible_files(folder: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith("."):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _visible_files(entry.path)
        else:
            yield entry.path


def expanded(arguments: Sequence[str]) -> list[str]:
    """With each folder replaced by the files in and below it."""
    found = []
    for argument in arguments:
        path = path_in(argument)
        os.stat(path)  # A mistyped name is not a file to skip.
        inside = [*_visible_files(path)] if os.path.isdir(path) else [path]
        if not inside:
            raise ValueError(f"the folder {path} has no files")
        found += [argument.removesuffix(path) + file for file in inside]
    return found


def read(network: Runnable, arguments: Sequence[str], options: argparse.Namespace) -> Sample:
    """From files in the model's order or as NAME=FILE. An .npz file names its own."""
    specs = {spec.name: spec for spec in network.inputs}
    sample = Sample(" ".join(map(path_in, arguments)), {}, [])
    for argument in sorted(arguments, key=_is_named, reverse=True):
        name, path = argument.partition("=")[0] * _is_named(argument), path_in(argument)
        arrays = files.read_arrays(path) if files.holds_arrays(path) else None
        if isinstance(arrays, dict):
            sample.arrays.update(arrays)
            continue
        name = name or next((name for name in specs if name not in sample.arrays), "")
        if name not in specs or name in sample.arrays:
            fault = f"the input {name!r} is unknown or given twice" if name else "there are too many files"
            raise ValueError(f"{fault}; the model's inputs are {', '.join(specs) or 'none'}")
        if arrays is None:
            arrays, done = images.read(path, specs[name], options)
            sample.notes.append(f"{path}: {done}")
        sample.arrays[name] = arrays
    try:
        for spec, value in zip(network.inputs, network._in_order(sample.arrays), strict=True):
            checked_input(spec, value)
    except ValueError as error:
        raise files.UnusableFile(f"{sample.path}: {error}".removeprefix(": ")) from None
    return sample


def read_each(
    network: Runnable, arguments: Sequence[str], options: argparse.Namespace, progress: Progress
) -> Iterator[Sample]:
    """A sample from each file. Those that the model cannot take are reported and skipped."""
    for index, argument in enumerate(arguments):
        progress.show(index, len(arguments))
        try:
            yield read(network, [argument], options)
        except files.UnusableFile as error:
            warn(f"skipped: {error}")
