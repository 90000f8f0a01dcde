"""The application without a window: what the window and the commands both use."""
