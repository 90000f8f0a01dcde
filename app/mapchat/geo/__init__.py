"""Layers, views, fields and geodesic measures: arrays in, arrays out, in WGS 84 degrees."""
