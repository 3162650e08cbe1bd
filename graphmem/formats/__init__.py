"""Transcripts → records. Standard library only.

Each format is one module here with a subclass of `Reader`. Nothing lists them: `detection` finds them.
"""
