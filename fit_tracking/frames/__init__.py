"""A camera's bytes, in any encoding, to pixels."""
