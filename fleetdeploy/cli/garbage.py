"""All tuning of Python's garbage collector, which belongs to whoever owns the process.

It keeps the collector from walking the imports, which hold many objects and no garbage.
"""

import atexit
import gc


def collect_seldom() -> None:
    """Left alone, it takes a fifth of the time of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def exempt_imports() -> None:
    """Whatever exists now is never collected, so call it before the work starts."""
    gc.freeze()


def keep_pauses_short() -> None:
    """For the terminal UI, where a large collection holds up a key: small ones, and few full."""
    exempt_imports()
    gc.set_threshold(2_000, 10, 100)
