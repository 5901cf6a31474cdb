"""A model's bytes and its weight files, read so that no weight is in memory twice."""

from __future__ import annotations

import contextlib
import mmap
import os
import stat
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from acl.core.dtypes import Array
from acl.graph._mapping_guard import MappingGuard
from acl.graph.errors import ModelError
from acl.runtime._engine import address_of
from acl.runtime.arrays import aligned_empty

# A file up to this size is simply kept in memory.
_SMALL_FILE = 1 << 20
# A weight up to this size is copied out of its file, and not worth sparing the parser.
SMALL_WEIGHT = 4096
# One page fault can map this much of a file, and so bring back neighbours that were released.
_MAPPED_AT_ONCE = 2 << 20
_READ_AT_ONCE = 1 << 30


def _release(file: mmap.mmap, offset: int, length: int) -> None:
    start = offset - offset % _MAPPED_AT_ONCE
    file.madvise(mmap.MADV_DONTNEED, start, offset - start + length + _MAPPED_AT_ONCE)


class Blob:
    """Bytes, or a large file that is mapped during loading and then only held open, for pickling."""

    def __init__(self, data: bytes = b"", path: str = "", descriptor: int = -1) -> None:
        self._guard: MappingGuard | None = None
        self.data: bytes | mmap.mmap = data
        self.path, self._descriptor = path, descriptor
        if descriptor >= 0:
            weakref.finalize(self, os.close, descriptor)
            self._stamp = self._current_stamp()
            try:
                self.data = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
            except ValueError:  # It was emptied a moment ago.
                return
            self._guard = MappingGuard(address_of(np.frombuffer(self.data, np.uint8)), len(self.data))

    @classmethod
    def open(cls, path: str) -> Blob:
        with open(path, "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size <= _SMALL_FILE or not stat.S_ISREG(status.st_mode):
                return cls(file.read())
            return cls(path=path, descriptor=os.dup(file.fileno()))

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def view(self, offset: int, length: int) -> Array:
        """Part of the bytes. A file's pages leave memory when the last view of that part goes."""
        if length <= SMALL_WEIGHT:
            return np.frombuffer(self.data[offset : offset + length], np.uint8)
        part = np.frombuffer(self.data, np.uint8, length, offset)
        if isinstance(self.data, mmap.mmap):
            weakref.finalize(part, _release, self.data, offset, length)
        return part

    def has_changed(self) -> bool:
        was_cut = self._guard is not None and self._guard.tripped
        return was_cut or (self._descriptor >= 0 and self._current_stamp() != self._stamp)

    def unmap(self) -> None:
        if self._descriptor >= 0:
            self._guard, self.data = None, b""

    def contents(self) -> bytes:
        if self._descriptor < 0:
            return bytes(self.data)
        # In parts, as one read gives 2 GiB at most.
        starts = range(0, self._stamp[0], _READ_AT_ONCE)
        data = b"".join(
            [os.pread(self._descriptor, min(_READ_AT_ONCE, starts.stop - at), at) for at in starts]
        )
        if self.has_changed():
            raise ModelError(f"{self.path} has changed since it was loaded, so the network cannot be pickled")
        return data


def _file_under(array: Array) -> mmap.mmap | None:
    owner: Any = array
    while owner is not None and not isinstance(owner, mmap.mmap):
        if isinstance(owner, memoryview):
            owner = owner.obj
        else:
            owner = getattr(owner, "base" if isinstance(owner, np.ndarray) else "owner", None)
    return owner


def detached(array: Array) -> Array:
    """An aligned array that needs no file. A large table is copied in parts, each released in turn."""
    file = _file_under(array)
    if file is None and array.flags.aligned:
        return array
    distinct = array[(..., *(slice(None if stride else 1) for stride in array.strides))]
    copy = aligned_empty(distinct.shape, array.dtype)
    source, target = np.atleast_1d(distinct, copy)
    rows = max(1, len(source) * _MAPPED_AT_ONCE // max(1, source.nbytes))
    for first in range(0, len(source), rows):
        target[first : first + rows] = source[first : first + rows]
        if file is not None and rows < len(source):
            file.madvise(mmap.MADV_DONTNEED)
    return copy if copy.shape == array.shape else np.broadcast_to(copy, array.shape)


class ModelFiles:
    def __init__(
        self, model: Blob, name: str, folder: str | None = None, weights: Mapping[str, bytes] | None = None
    ) -> None:
        self.model, self.name, self._folder = model, name, folder
        self.is_tflite = model.data[4:8] == b"TFL3"
        self._weights = {location: Blob(data) for location, data in (weights or {}).items()}

    @classmethod
    def of(cls, source: Any) -> ModelFiles:
        if isinstance(source, bytes | bytearray | memoryview):
            return cls(Blob(bytes(source)), "the model")
        if hasattr(source, "SerializeToString") and hasattr(source, "opset_import"):
            return cls(Blob(source.SerializeToString()), "the model")
        if not isinstance(source, str | os.PathLike):
            raise TypeError(f"load takes a path, bytes or an onnx.ModelProto, not {type(source).__name__}")
        path = os.fsdecode(source)
        return cls(Blob.open(path), path, os.path.dirname(os.path.abspath(path)))

    def weights(self, location: str) -> Blob:
        if location not in self._weights:
            self._weights[location] = self._open_weights(location)
        return self._weights[location]

    def _open_weights(self, location: str) -> Blob:
        if self._folder is None:
            raise ModelError(f"the weights are in a separate file, {location!r}; load the model by its path")
        path = os.path.realpath(os.path.join(self._folder, location.replace("\0", "")))
        # Download caches link a model and its weights alike into one other folder.
        folders = os.path.realpath(self._folder), os.path.dirname(os.path.realpath(self.name))
        climbs = os.path.isabs(location) or os.path.normpath(location).split(os.sep)[0] == os.pardir
        if climbs or not any(os.path.commonpath([path, folder]) == folder for folder in folders):
            raise ModelError(f"the weight file {location!r} is outside the model's folder")
        if not os.path.isfile(path):
            raise ModelError(f"the weight file {location!r} is missing from {self._folder}")
        try:
            return Blob.open(path)
        except OSError as error:
            raise ModelError(f"the weight file {location!r} cannot be read: {error.strerror}") from None

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """Unmaps the files at its end. If one changed meanwhile, that is the cause of any other error."""
        try:
            yield
        finally:
            blobs = self.model, *self._weights.values()
            changed = [blob.path for blob in blobs if blob.has_changed()]
            for blob in blobs:
                blob.unmap()
            if changed:
                raise ModelError(f"{changed[0]} changed while it was being loaded; load it again")

    def paths(self) -> list[str]:
        """Of the model and of the weight files that were opened; none if it came from memory."""
        folder = self._folder
        return [self.name, *(os.path.join(folder, name) for name in self._weights)] if folder else []

    def contents(self) -> tuple[bytes, dict[str, bytes]]:
        return self.model.contents(), {name: blob.contents() for name, blob in self._weights.items()}
