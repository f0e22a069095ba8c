"""One module for each command: its flags, and the wiring that is its alone.

They import what is slow inside their functions, so that `--help` and `validate` start quickly.
"""
