"""PostGIS tables: a small one is copied, and a large one stays on its server and is read a part at a time."""
