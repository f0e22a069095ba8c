"""Turns an inventory file, and the files that it names, into targets. It asks no cluster.

`source` is the way in. The text goes through `parse`, `schema`, `resolve` and `assemble`.
"""
