"""Helm's way to a cluster: a server on loopback that sends its requests as we send our own."""
