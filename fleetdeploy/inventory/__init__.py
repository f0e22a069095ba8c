"""Turns an inventory file, and the files that it names, into targets."""
