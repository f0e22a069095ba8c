"""What the screens need beyond the run's state, as plain data. Nothing here draws."""
