"""Watches live objects, waits until they are healthy, and says what they wait for."""
