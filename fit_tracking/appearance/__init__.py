"""What a target looks like: appearances locate and learn it, and refiners improve their boxes."""
