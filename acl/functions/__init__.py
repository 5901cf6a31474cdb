"""The public functions: arrays in, array out. Each body runs on symbolic tensors, once for each plan."""
