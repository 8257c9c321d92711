"""Scoring a pack on published benchmarks. Never imported while chatting."""
