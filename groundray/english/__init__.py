"""What the wording of an English text says, found without a network."""
