"""The terminal UI. It reads events and sends commands, and decides nothing.

`state` folds events into plain data. `headings`, `progress`, `pages` and `documents` turn that into
styled lines, `widgets` scroll them and take clicks, and `screens` arrange them and bind keys.
"""
