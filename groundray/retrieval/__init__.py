"""Choosing the passage and the personas for a turn."""
