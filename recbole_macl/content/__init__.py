"""Text and photos in, one matrix a view out."""

# Where a text or a title is cut. The tokens that an encoder reads end well before.
MAX_CHARACTERS = 2000
