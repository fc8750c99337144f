"""Bulletins: their words, pictures, archive and delivery."""
