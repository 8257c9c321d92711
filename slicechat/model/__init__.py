"""The networks: tensors in, tensors out. Nothing here reads a file."""
