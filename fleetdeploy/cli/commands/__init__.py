"""One module for each command, with its flags and its own wiring.

The modules import slow packages inside their functions, so that `--help` and `validate` start
quickly.
"""
