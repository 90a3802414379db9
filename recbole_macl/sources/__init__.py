"""A raw format in, one events table and one items table out."""
