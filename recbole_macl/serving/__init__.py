"""Recommending from a trained run."""
