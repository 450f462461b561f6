"""Aids for testing foliot plugins."""
