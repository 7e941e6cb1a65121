"""Importing a heavy library only when a run needs it, and without holding up the runs that do not."""

import asyncio
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from types import ModuleType
from typing import TypeVar

T = TypeVar("T")

# One thread: two that import the same packages in different orders would see them partly initialized.
_importer = ThreadPoolExecutor(1)
_modules: dict[str, asyncio.Future[ModuleType]] = {}


async def load(name: str) -> ModuleType:
    """Import a module of this package in a background thread, once."""
    if name not in _modules:
        _modules[name] = asyncio.get_running_loop().run_in_executor(_importer, _import, name)
    return await asyncio.shield(_modules[name])


async def in_import_thread(work: Callable[[], T]) -> T:
    """Run a function that imports modules as it goes."""
    return await asyncio.get_running_loop().run_in_executor(_importer, work)


def _import(name: str) -> ModuleType:
    # An import creates many objects and no garbage. Collecting would slow it, and scanning them would slow later work.
    gc.disable()
    try:
        return import_module(f"{__package__}.{name}")
    finally:
        gc.freeze()
        gc.enable()
