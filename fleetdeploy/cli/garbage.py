"""Tunes Python's garbage collector, for a quick start and for short pauses.

It keeps the collector from walking the imports, which hold many objects and no garbage.
"""

import atexit
import gc


def collect_seldom() -> None:
    """Collect garbage less often, as it otherwise takes a fifth of a short command's time."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def exempt_imports() -> None:
    """Exempt all that exists now from collection. Call it before the work starts."""
    gc.freeze()


def keep_pauses_short() -> None:
    """Make collections small and seldom full, so that none delays a key in the terminal UI."""
    exempt_imports()
    gc.set_threshold(2_000, 10, 100)
