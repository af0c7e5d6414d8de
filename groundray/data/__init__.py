"""Readers, the batch sampler and the bundled sample."""
