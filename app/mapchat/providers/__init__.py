"""Language model services behind one small protocol."""
