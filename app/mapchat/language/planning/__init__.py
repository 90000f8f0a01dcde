"""Makes a Query of a clause that stands on its own."""
