"""Tries each service of a profile for real, and names the cause and the fix of each failure."""
