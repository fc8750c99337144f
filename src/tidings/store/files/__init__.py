"""A home's netCDF files and models."""
