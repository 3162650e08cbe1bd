"""Snapshots of a watched folder. Hooks take them too, so this package loads nothing slow."""
