"""What each release stored and printed, and tests that it still holds. See README.md."""
