"""The foliot kernel: the event log, its replay, and the attempts that it schedules.

The public API is the names importable from here, and `foliot.cli` for commands.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from foliot.attempt import *
    from foliot.blobs import *
    from foliot.codec import *
    from foliot.contracts import *
    from foliot.errors import *
    from foliot.events import *
    from foliot.evidence import *
    from foliot.files import *
    from foliot.folder import *
    from foliot.folds import *
    from foliot.hookspecs import *
    from foliot.installed import *
    from foliot.kernel import *
    from foliot.locks import *
    from foliot.log import *
    from foliot.meter import *
    from foliot.parts import *
    from foliot.plugins import *
    from foliot.process import *
    from foliot.progress import *
    from foliot.replay import *
    from foliot.room import *
    from foliot.scheduler import *
    from foliot.settings import *
    from foliot.shift import *
    from foliot.site import *
    from foliot.spec import *
    from foliot.text import *
    from foliot.threads import *
    from foliot.transcript import *
    from foliot.trial import *
    from foliot.verdict import *
    from foliot.work import *
else:
    # Cheapest first, so that a command which only reads the log never imports asyncio.
    _PUBLIC_MODULES = """
        errors text locks codec files blobs log folds settings spec evidence work verdict events
        progress transcript replay folder threads process contracts hookspecs installed plugins
        meter room trial site parts shift attempt scheduler kernel
    """.split()  # noqa: SIM905

    def __getattr__(name):
        if not name.startswith("_") and name != "cli":
            for module_name in _PUBLIC_MODULES:
                module = import_module(f"foliot.{module_name}")
                if name in module.__all__:
                    globals()[name] = getattr(module, name)
                    return globals()[name]
        raise AttributeError(f"module 'foliot' has no attribute {name!r}")
