"""HiveQL queries to trees, by Hive's grammar."""
