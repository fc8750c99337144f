"""The read-only web view of the forecast database."""
