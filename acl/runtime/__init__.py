"""Kernels as the schedulers see them, the schedulers, plans and the profiler."""

# First, because it must see whether libgomp was loaded before our own extension loads it.
from acl.runtime.scheduling import thread_policy

__all__ = ["thread_policy"]
