"""Proof by experiment: undo hunks in a sandboxed copy of the project until the check passes."""
