"""The window. It shows the project and the store, and holds no logic of its own."""
