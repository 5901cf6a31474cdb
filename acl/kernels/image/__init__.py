"""Kernels on the rows and pixels of images."""
