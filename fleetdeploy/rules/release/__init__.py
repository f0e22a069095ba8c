"""One Helm release: its state, contents and values, and what we store about it."""
