"""The map on screen, and what the pointer does on it."""
