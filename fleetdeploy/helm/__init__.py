"""Helm as a subprocess: its charts, its commands and the format of its records."""
