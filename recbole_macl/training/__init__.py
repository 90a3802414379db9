"""The one trainer and its schedule."""
