"""Seeded worlds, random plans over them, and a slow reference that says what each plan should give."""
