"""Runs what it can of a plan on a PostGIS server. The rest runs here, on the rows that it needs."""
