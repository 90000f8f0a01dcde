"""One turn from question to stored answer, and the lifecycle of a conversation."""
