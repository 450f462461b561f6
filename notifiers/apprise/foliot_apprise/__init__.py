"""Sends foliot's notices through Apprise."""
