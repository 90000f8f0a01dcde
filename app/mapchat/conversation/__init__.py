"""The plain values of a conversation: what is asked, what is answered and what is stored."""
