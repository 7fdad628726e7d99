"""HiveQL: what both engines share, the embedded engine and the HiveServer2 client."""
