"""Observations of a predictand. Each reader gives `Readings`, and `conversion` and `checks` do the rest."""
