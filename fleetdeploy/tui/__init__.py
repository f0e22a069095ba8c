"""The terminal UI. It reads events and sends commands, and decides nothing.

`state` folds events into plain data, `pages` words it, `widgets` draw it, and `screens` bind keys.
"""
