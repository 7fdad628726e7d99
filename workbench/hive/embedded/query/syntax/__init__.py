"""HiveQL queries to sqlglot trees, by Hive's grammar."""
