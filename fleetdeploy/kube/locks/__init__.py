"""Locks that hold across machines, made of Leases."""
