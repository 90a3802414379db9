"""MACL, the paper's method."""
