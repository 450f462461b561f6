"""Tasks: one request in a git repository, taken to a branch, a verdict and an approval.

The names here are the task board, as plain records. They are imported when first used.
"""

from typing import TYPE_CHECKING

__all__ = ["Card", "Need", "Question", "State", "cards", "find"]

if TYPE_CHECKING:
    from foliot_tasks.board import Card, Need, State, cards, find
    from foliot_tasks.events import Question
else:

    def __getattr__(name):
        if name in __all__:
            from foliot_tasks import board

            return getattr(board, name)
        raise AttributeError(f"module 'foliot_tasks' has no attribute {name!r}")
