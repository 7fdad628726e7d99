"""Stages written as Python functions, and how they become streaming commands."""
