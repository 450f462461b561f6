"""Tasks: one request in a git repository, taken to a branch, a verdict and an approval.

The names here are the task board, as plain records. They are imported when first used.
"""

from typing import TYPE_CHECKING

from foliot.cli import lazily

__all__ = ["Card", "Need", "Question", "State", "cards", "find", "named_tests", "timeline"]

if TYPE_CHECKING:
    from foliot_tasks.board import Card, Need, State, cards, find
    from foliot_tasks.history import timeline
    from foliot_tasks.question import Question
    from foliot_tasks.reports import named_tests
else:
    __getattr__ = lazily(__name__, __all__, "board", "history", "reports")
