"""Everything that writes for one target, under its lock. Each action has a file."""
