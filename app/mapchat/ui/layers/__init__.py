"""The layer panel, and the dialogs that add and change layers."""
