"""What to do about one release: `decide(desired, observed)`.

Planning and running ask the same function. It has a file for each thing that can be desired.
"""
