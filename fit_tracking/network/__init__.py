"""The small Siamese network that compares a search region with what the user first showed."""
