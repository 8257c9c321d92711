"""Pixels and geometry. Nothing here imports torch."""
