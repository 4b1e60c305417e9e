"""Accuracy on labelled sequences, beside other trackers."""
