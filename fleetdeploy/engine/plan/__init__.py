"""Looks, renders and checks, to say what a command would do. Nothing here writes."""
