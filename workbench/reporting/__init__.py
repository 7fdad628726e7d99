"""Running notebooks as reports, one at a time or in batches."""
