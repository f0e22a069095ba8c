"""The single steps that actions are made of. Each works on one target, under its lock."""
