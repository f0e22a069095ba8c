"""Pure decisions: data in, data out. Time is an argument."""
