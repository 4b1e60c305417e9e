"""Where the target will be: its own motion, and the camera's."""
