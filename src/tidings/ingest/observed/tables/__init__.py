"""Observations in tables: text files and workbooks, however people lay them out."""
