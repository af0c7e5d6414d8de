"""Reading a team's documents, and splitting them into passages that can be quoted."""
