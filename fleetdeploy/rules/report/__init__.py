"""What the events of a run add up to, for every kind of output."""
