"""Mechanisms that join retrieval to generation: Blender, RAG and FiD, and PD-NRG."""
