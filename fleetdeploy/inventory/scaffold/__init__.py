"""Writes a first inventory, for `init`."""
