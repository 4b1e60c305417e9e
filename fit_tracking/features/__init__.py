"""Pixels to numbers. Arrays in, arrays out."""
