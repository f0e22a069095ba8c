"""Tunes Python's garbage collector, for a quick start and for short pauses.

Imported modules hold many objects and no garbage, so the collector is told to skip them.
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
    """Run small collections often and full ones rarely, so that the UI answers keys promptly."""
    exempt_imports()
    gc.set_threshold(2_000, 10, 100)
