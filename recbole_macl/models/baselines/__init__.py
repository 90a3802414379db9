"""The models that ours are compared with, a file each."""
