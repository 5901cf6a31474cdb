"""Operators on images, and on sequences seen as images."""
