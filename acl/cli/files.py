"""The files that the commands read and write: arrays and label names."""

from __future__ import annotations

import json
import os
import zipfile
from collections.abc import Mapping
from tokenize import TokenError

import numpy as np

from acl.core.dtypes import Array


def check_writable(path: str) -> None:
    """So that a mistyped name is refused before a long run, not after it."""
    folder = os.path.dirname(path) or "."
    if not path or os.path.isdir(path):
        raise ValueError(f"{path!r} is not the name of a file")
    if not os.path.isdir(folder):
        raise ValueError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")


def holds_arrays(path: str) -> bool:
    return path.lower().endswith((".npy", ".npz"))


def read_arrays(path: str) -> Array | dict[str, Array]:
    try:
        with open(path, "rb") as file:
            loaded = np.load(file)
            return loaded if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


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


def read_labels(path: str) -> list[str]:
    """A name on each line; or in JSON a list, a table by number, or a configuration with `id2label`."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read()
        if "\0" in text:
            raise UnicodeError
        if not text.strip():
            raise ValueError(f"{path} holds no labels")
        if not path.lower().endswith(".json"):
            return [line.strip() for line in text.rstrip().split("\n")]
        table = json.loads(text)
        if isinstance(table, dict):
            table = table.get("id2label", table)
            table = [table[str(index)] for index in range(len(table))]
        return [str(entry[-1] if isinstance(entry, list) else entry) for entry in list.copy(table)]
    except UnicodeError:
        raise ValueError(f"the labels in {path} are not UTF-8 text; save them as that") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    except (LookupError, TypeError):
        raise ValueError(f"{path} must hold a list of labels, or a table of them numbered from 0") from None
