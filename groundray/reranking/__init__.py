"""Choosing among a search's candidates."""
