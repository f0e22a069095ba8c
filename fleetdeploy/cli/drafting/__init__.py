"""Wires `init`: reads one source, and writes one new inventory."""
