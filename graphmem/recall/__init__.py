"""Finding steps by their words and by their meaning."""
