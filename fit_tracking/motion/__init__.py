"""Where a target will be. Nothing here reads a pixel."""
