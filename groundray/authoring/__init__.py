"""Turning searches into candidates, and choosing among those."""
