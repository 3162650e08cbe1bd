"""Pure functions from one step to what it did, driven by the packs in `extractors/`."""
