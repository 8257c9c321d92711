"""Training a pack. Never imported while chatting."""
