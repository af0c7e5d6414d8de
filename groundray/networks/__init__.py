"""Padding-free forward passes over transformers' weights, and loading them."""
