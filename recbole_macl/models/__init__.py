"""The models. They know tensors, not files."""
