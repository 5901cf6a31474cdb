"""Turns a graph into plans, and runs them."""
