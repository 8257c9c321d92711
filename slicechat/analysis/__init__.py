"""Slide and pack in; tissue, features and the pruning trace out."""
