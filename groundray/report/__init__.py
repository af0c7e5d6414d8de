"""The evaluation report: one HTML page that needs no other file."""
