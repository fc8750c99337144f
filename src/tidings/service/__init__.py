"""The jobs that the command line and the flows run."""
