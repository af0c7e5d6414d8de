"""Chirpy Cardinal (Paranjape et al., 2020): a dialogue manager and its response generators."""
