"""Each command from top to bottom: what it opens, what it desires, and who carries that out."""
