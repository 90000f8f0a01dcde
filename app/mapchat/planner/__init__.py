"""The built-in planner: words to a Query, or a reason why not.

question -> tokens -> `linker` (items tied to the data and the word lists) -> `rules` (quantities, tests,
relations) -> `nesting` -> `binder` (a Phrase) -> `reports` or `followups` -> Query. Every content word must be used.
"""
