"""Kernels that combine or rank elements along an axis."""
