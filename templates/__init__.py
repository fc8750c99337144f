"""Jinja2 templates and styles."""
