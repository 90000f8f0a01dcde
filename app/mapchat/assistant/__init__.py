"""One turn of a conversation: the plan, a model's part in it, and the words of the answer."""
