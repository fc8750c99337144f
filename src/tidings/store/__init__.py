"""The database and the forecast files in a home."""
