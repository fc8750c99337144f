"""Maps and charts, and their colours."""
