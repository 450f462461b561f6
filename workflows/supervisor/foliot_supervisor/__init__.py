"""Supervision: an assessor judges the evidence, and a pure policy decides what follows.

The public API is its records and that policy. They load on first use, since `foliot --help`
imports this.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "QUESTIONS",
    "SUPERVISOR_EVENTS",
    "Action",
    "Assessed",
    "Assessment",
    "AssessmentRefused",
    "AssessorRetired",
    "Concern",
    "Decision",
    "Examined",
    "Intervened",
    "Memory",
    "Moment",
    "Phase",
    "Policy",
    "Scores",
    "Sign",
    "Verification",
    "decide",
    "read_scores",
    "remember",
]

if TYPE_CHECKING:
    from foliot_supervisor.assessment import (
        QUESTIONS,
        Assessment,
        Concern,
        Scores,
        Sign,
        read_scores,
    )
    from foliot_supervisor.events import (
        SUPERVISOR_EVENTS,
        Assessed,
        AssessmentRefused,
        AssessorRetired,
        Examined,
        Intervened,
    )
    from foliot_supervisor.policy import (
        Action,
        Decision,
        Memory,
        Moment,
        Phase,
        Policy,
        Verification,
        decide,
        remember,
    )
else:

    def __getattr__(name):
        for part in ("assessment", "policy", "events") if name in __all__ else ():
            if found := getattr(import_module(f"foliot_supervisor.{part}"), name, None):
                return found
        raise AttributeError(f"module 'foliot_supervisor' has no attribute {name!r}")
