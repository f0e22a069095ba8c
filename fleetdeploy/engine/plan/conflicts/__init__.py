"""Finds the objects and ports that two releases claim, and the fixes that would part them."""
