"""Hive without Java: a SQLite catalog, files in Hive's own formats, and DuckDB to run the queries."""
