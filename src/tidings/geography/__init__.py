"""The 4° grid, the land on it, and the names of the oceans."""
