"""The terminal UI. It reads events and sends commands, and decides nothing."""
