"""Questions that repeat the previous one, or change one part of it."""
