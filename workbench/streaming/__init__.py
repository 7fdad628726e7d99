"""Hadoop Streaming jobs: one description, shared checks and staging, two engines."""
