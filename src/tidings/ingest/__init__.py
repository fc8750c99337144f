"""Fetching and reading input. What SST and observations have in common is here."""
