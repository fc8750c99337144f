"""The database and the grid files in a home."""
