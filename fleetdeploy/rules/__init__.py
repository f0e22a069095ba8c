"""Pure decisions: data in, data out. Time is an argument, and nothing here reads or writes."""
