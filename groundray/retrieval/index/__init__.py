"""The passage index: the first stage of retrieval over a team's own documents."""
