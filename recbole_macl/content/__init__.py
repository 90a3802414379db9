"""Text and photos in, one matrix a view out."""
