"""Turns an inventory file, and the files that it names, into targets, without calling a cluster.

Start with `source.read`. The text goes through `parse`, `schema`, `resolve` and `assemble`.
"""
