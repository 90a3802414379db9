"""Layers, session encoders, losses, sampling and top-k. They know tensors, and no model."""
