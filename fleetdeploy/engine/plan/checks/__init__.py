"""Checks that find what would fail or be lost. Each returns concerns, and changes nothing."""
