"""What is remembered: sessions, and recall notes on conversations that have ended."""
