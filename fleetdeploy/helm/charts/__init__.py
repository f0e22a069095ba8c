"""Turns the inventory's chart, wherever it is kept, into one private archive per version."""
