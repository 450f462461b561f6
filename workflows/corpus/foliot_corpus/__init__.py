"""Benchmarks from a repository's own history: `foliot bench`.

The public API is a report's figures. They load on first use, since `foliot --help` imports this.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["EmptyRow", "Figure", "Interval", "Pairing", "Report", "Row", "Score", "read_report"]

if TYPE_CHECKING:
    from foliot_corpus.figures import EmptyRow, Figure, Pairing, Report, Row, read_report
    from foliot_corpus.stats import Interval, Score
else:

    def __getattr__(name):
        if name in __all__:
            return getattr(import_module("foliot_corpus.figures"), name)
        raise AttributeError(f"module 'foliot_corpus' has no attribute {name!r}")
