"""The database: its connections, schema and migrations, and what is asked of its tables."""
