"""Proof: a suspect is taken out of a copy of the watched folder, and the check is run again."""
