"""One file a tracker, beside what they share."""
