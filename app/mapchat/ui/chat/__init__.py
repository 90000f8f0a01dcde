"""The chat dock: cards, the question box, and the dialogs for models and memory."""
