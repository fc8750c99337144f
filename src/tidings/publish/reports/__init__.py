"""Reports on skill, and on files of observations."""
