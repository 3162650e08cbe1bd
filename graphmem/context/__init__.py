"""What goes into the context window, and what comes out of it: prefetch and paging."""
