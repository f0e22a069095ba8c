"""Readies this process's streams, limits and imports, and tells what its terminal can do."""

import os
import resource
import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec, module_from_spec

_GENERATED_PACKAGES = (
    "kubernetes_asyncio",
    "kubernetes_asyncio.client",
    "kubernetes_asyncio.client.models",
)
_STREAMS = (("stdin", "r"), ("stdout", "w"), ("stderr", "w"))
# macOS refuses more than this, whatever its hard limit says.
_ENOUGH_FILES = 10240 if sys.platform == "darwin" else 65536


def fill_closed_streams() -> None:
    """Point each closed standard stream at /dev/null.

    Otherwise the next file to be opened would reuse the stream's descriptor, and receive its
    output.
    """
    for name, mode in _STREAMS:
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode))


def raise_file_limit() -> None:
    """Raise the soft limit on open files, as far as is allowed and useful."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _ENOUGH_FILES if hard == resource.RLIM_INFINITY else min(hard, _ENOUGH_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def skip_generated_client() -> None:
    """Let kubernetes-asyncio's HTTP client be imported without its generated modules.

    Those modules take a third of a second to import, and we use none of them. Only the packages'
    `__init__` files import them, so each package is registered without running that file.
    """
    for name in _GENERATED_PACKAGES:
        if name not in sys.modules and (spec := find_spec(name)):
            sys.modules[name] = module_from_spec(spec)


def import_structlog_without_rich() -> None:
    """Import structlog as if Rich were not installed, to start faster.

    structlog would import Rich for coloured tracebacks, which we never print. Only the terminal UI
    needs Rich.
    """
    if "rich" not in sys.modules:
        sys.modules["rich"] = None  # type: ignore[assignment]
        try:
            import_module("structlog")
        finally:
            del sys.modules["rich"]


def attended() -> bool:
    """Tell whether someone is there to see a question and answer it."""
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def shows_screens() -> bool:
    """Tell whether there is a terminal that can show the full-screen UI."""
    return attended() and os.environ.get("TERM") != "dumb"
