"""Arrangements of widgets, with their keys."""
