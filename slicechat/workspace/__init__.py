"""What the user makes, and what cannot be recomputed: cases, conversations, regions, drafts."""
