"""`rayworld explore`: Go-Explore, and the export of its archive."""
