"""Scores for grounding and replies."""
