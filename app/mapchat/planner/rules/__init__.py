"""Rewrites of a question's items that need no subject: courtesies go; quantities, tests and relations are built."""
