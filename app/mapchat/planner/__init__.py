"""The built-in planner: words to a Query, or a reason why not. Every content word must be used.

question -> `linking` (items) -> `rules` (quantities, tests, relations) -> `binding` (a Phrase) -> `reporting` or
`following` (a Draft) -> Query. `plan` runs them in that order.

In the examples that comments give, a word in capitals stands for any such word of the data.
"""
