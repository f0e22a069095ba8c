"""Reads what the real helmfile makes of a helmfile, as the releases of a stack."""
