"""Text to scroll through, produced lazily so that a long page opens at once."""
