"""The `schedule` feature: a process that stays up, and starts runs on time."""
