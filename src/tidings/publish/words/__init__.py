"""What is said of a forecast, and how its numbers are written."""
