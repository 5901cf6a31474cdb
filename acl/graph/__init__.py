"""Networks: ONNX files are read into a graph, simplified by passes, and lowered to plans."""
