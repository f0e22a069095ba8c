"""Readers of the event stream that need no terminal: lines, JSON, reports and webhooks."""
