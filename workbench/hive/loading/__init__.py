"""DataFrames and users' own files, stored as tables."""
