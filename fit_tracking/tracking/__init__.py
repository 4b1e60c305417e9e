"""The tracker: one step a frame, made of an appearance, refiners, motion and presence."""
