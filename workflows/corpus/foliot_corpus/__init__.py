"""Benchmarks from a repository's own history: `foliot bench`.

The public API is a report's figures. They load on first use, since `foliot --help` imports this.
"""

from typing import TYPE_CHECKING

from foliot.cli import lazily

__all__ = [
    "EmptyRow",
    "Figure",
    "Interval",
    "Pairing",
    "Report",
    "Row",
    "Run",
    "Score",
    "Scored",
    "grids",
    "read_report",
    "read_runs",
    "remarks",
]

if TYPE_CHECKING:
    from foliot_corpus.figures import EmptyRow, Figure, Pairing, Report, Row, read_report, read_runs
    from foliot_corpus.ledger import Run, Scored
    from foliot_corpus.rendering import grids, remarks
    from foliot_corpus.stats import Interval, Score
else:
    __getattr__ = lazily(__name__, __all__, "figures", "rendering")
