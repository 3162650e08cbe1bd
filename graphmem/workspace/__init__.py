"""Snapshots of a watched folder. Hooks take them too, so this package imports only the standard library."""
