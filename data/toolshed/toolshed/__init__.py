"""A neighbourhood tool library."""
