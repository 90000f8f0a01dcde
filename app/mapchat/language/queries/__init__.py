"""The one form in which questions are planned and edited, and its conversion to and from a plan."""
