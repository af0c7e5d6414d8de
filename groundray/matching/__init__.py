"""Choosing a reply from a pool, instead of writing one."""
