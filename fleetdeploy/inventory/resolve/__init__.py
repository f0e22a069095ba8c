"""Gives expressions their values: variables, files, secrets and commands."""
