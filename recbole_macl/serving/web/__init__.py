"""The HTTP server and its front page."""
