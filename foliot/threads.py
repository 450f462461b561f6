"""Work that must not be abandoned half-way when its caller is cancelled."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

__all__ = ["in_thread", "to_completion"]

P = ParamSpec("P")
T = TypeVar("T")


async def to_completion(work: Awaitable[T]) -> T:
    """Await `work`. A cancellation meanwhile is raised only once it has ended."""
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    result = task.result()
    if cancellation:
        raise cancellation
    return result


async def in_thread(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run blocking work. Unlike `asyncio.to_thread`, it never outlives its caller's locks."""
    loop = asyncio.get_running_loop()
    return await to_completion(loop.run_in_executor(None, lambda: function(*args, **kwargs)))
