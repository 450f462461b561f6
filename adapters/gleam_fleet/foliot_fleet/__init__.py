"""N seats, each a shape, a goal, a scope and a grader; and the native harness."""

from typing import TYPE_CHECKING

from foliot.cli import lazily

__all__ = [
    "Mutation",
    "Receipt",
    "Run",
    "Score",
    "SeatScore",
    "logged_receipts",
    "read_receipts",
    "read_score",
]

if TYPE_CHECKING:
    from foliot_fleet.receipts import logged_receipts
    from foliot_fleet.scoring import (
        Mutation,
        Receipt,
        Run,
        Score,
        SeatScore,
        read_receipts,
        read_score,
    )
else:
    __getattr__ = lazily(__name__, __all__, "scoring", "receipts")
