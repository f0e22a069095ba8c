"""Everything that writes for one target, under its lock: what drives it, its actions and steps."""
