"""Sea-surface and land temperatures: fetched, read, checked and put on the grid."""
