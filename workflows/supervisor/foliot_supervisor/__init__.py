"""Supervision for foliot, in which a model judges and code decides."""
