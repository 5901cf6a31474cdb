"""Symbolic tensors, the steps that they record, and how those become a plan."""
