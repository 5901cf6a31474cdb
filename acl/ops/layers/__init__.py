"""Layers: products and convolutions that own their weights."""
