"""Reads TFLite files into the same graph as ONNX files. Only `tables` needs the tflite package."""
