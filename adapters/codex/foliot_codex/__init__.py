"""Codex as a foliot agent."""
