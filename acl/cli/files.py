"""The files that the commands read and write."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable, Mapping
from tokenize import TokenError

import numpy as np

from acl.core.dtypes import Array


class UnusableFile(ValueError):
    """A file that the model cannot take. A batch goes on without it."""


def check_writable(path: str, inputs: Iterable[str] = ()) -> None:
    """So that a mistyped name is refused before a long run, not after it."""
    folder = os.path.dirname(path) or "."
    if not path or os.path.isdir(path):
        raise ValueError(f"{path!r} is not the name of a file")
    if not os.path.isdir(folder):
        raise ValueError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")
    if os.path.exists(path):
        for source in filter(os.path.exists, inputs):
            if os.path.samefile(path, source):
                raise ValueError(f"saving to {path} would overwrite {source}, one of the inputs")


def holds_arrays(path: str) -> bool:
    return path.lower().endswith((".npy", ".npz"))


def read_arrays(path: str) -> Array | dict[str, Array]:
    try:
        with open(path, "rb") as file:
            loaded = np.load(file)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile) as error:
        raise UnusableFile(f"cannot read {path}: {error}") from None


def write_arrays(path: str, arrays: Mapping[str, Array]) -> None:
    """One array as .npy, or several by name as .npz."""
    if not path.lower().endswith(".npz"):
        [array] = arrays.values()
        with open(path, "wb") as file:
            np.save(file, array)
        return
    with zipfile.ZipFile(path, "w") as archive:  # np.savez would take an output named "file" for its own.
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)
