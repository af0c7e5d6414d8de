"""Objectives and adapters of the survey's generative systems."""
