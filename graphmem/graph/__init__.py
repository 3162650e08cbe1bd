"""Effects in order of time become states and edges, kept in Kuzu. All of it is derived, and can be rebuilt."""
