"""Applies effects in order of time, to give the state of files, git and records after each step."""
