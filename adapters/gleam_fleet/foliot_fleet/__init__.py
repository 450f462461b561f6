"""N seats, each a shape, a goal, a scope and a grader; and the native harness."""

from typing import TYPE_CHECKING

__all__ = ["Mutation", "Receipt", "Run", "Score", "SeatScore", "read_receipts", "read_score"]

if TYPE_CHECKING:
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

    def __getattr__(name):  # `foliot --help` imports this package, and needs none of these
        if name not in __all__:
            raise AttributeError(f"module 'foliot_fleet' has no attribute {name!r}")
        from foliot_fleet import scoring

        return getattr(scoring, name)
