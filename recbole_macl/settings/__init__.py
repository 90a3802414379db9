"""Typed settings. Nothing here imports torch, so help and mistakes answer at once."""
