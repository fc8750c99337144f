"""A stored model at work: anomalies, scores, flags and relevance. Needs no torch."""
