"""MovieLens releases: fetched, normalized and registered as tables."""
