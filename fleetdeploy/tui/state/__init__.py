"""What the events add up to, as plain data. Nothing here draws."""
