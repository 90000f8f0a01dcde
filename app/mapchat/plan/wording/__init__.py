"""A checked plan in everyday nouns, for sentences and titles. `plan.reading` has the exact words."""
