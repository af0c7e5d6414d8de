"""Readers of public dialogue sets, in their own formats."""
