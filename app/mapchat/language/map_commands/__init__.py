"""Sentences that change the map: styles, new layers, printing."""
