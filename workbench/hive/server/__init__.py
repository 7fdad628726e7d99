"""HiveServer2, through PyHive."""
