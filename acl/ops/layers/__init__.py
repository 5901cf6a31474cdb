"""Operators that own their weights."""
