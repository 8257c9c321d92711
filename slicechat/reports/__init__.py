"""Findings in, report drafts out."""
