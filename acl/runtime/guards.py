"""Layouts of working memory in which an overrun faults, for tests and sanitizers.

A pooled arena is larger than most calls need, and packs tensors side by side, so it hides overruns.
With guards, every intermediate, band and scratch ends at a hole: a page that is closed during the run.
"""

# Read when a kernel is configured or a plan is made, and never in a run.
are_on = False
