"""Descriptions of tensors, windows and the CPU, and the registry of micro-kernels."""
