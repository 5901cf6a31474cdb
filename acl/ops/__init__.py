"""Operators: they pack their weights once, accept any input shape, and are picklable and thread-safe."""

from acl.ops.operators import Conv2d, ConvTranspose2d, Linear

__all__ = ["Conv2d", "ConvTranspose2d", "Linear"]
