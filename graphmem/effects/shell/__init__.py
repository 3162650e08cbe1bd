"""What a shell command line reads, changes and runs."""
