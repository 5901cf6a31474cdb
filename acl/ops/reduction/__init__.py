"""Operators that combine or rank elements along axes."""
