"""Kernels that map elements."""
