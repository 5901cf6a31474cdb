"""The registry of named micro-kernels."""

from acl.core import registry as _registry

__all__ = ["names"]


def names() -> list[str]:
    """The selectors that this CPU can run, the preferred instruction set first.

    Examples:
        >>> "neon_fp32_gemm" in acl.registry.names()
        True
    """
    return [row.name for row in _registry.runnable_rows()]
