"""Binds a noun phrase to features: a layer, its conditions, its relations and its ranking."""
