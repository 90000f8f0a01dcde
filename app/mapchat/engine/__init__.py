"""Runs a plan: SQL in DuckDB for the columns, and our own kernels for the shapes."""
