"""The typed compiler from HiveQL queries to DuckDB SQL. `compiler.compile_query` is the way in."""
