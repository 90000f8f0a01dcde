"""The main window: its menus, its status bar, and the project's files."""
