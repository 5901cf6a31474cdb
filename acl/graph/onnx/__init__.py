"""Reads ONNX files into the IR."""
