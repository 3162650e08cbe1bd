"""Holds the module that a traced run puts on `PYTHONPATH`."""
