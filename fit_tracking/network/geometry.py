"""The sizes and output channels that training and tracking agree on."""

BOX = 32
"""Pixels. A crop is stretched so that the expected box is a square of this side."""
TEMPLATE = 64
"""Pixels a side of the crop around the user's box."""
STRIDE = 8
"""Pixels from one output cell to the next."""
HEADS = 3
"""Of the attention from search cells to template cells. The last reads the recent template, not the first."""
KEY = 32
"""Channels that a head compares."""
UNIT = 256
"""What stands for 1 in the int16 inputs and activations."""

SCORE = 0
"""Output channel: the logit of the IoU that this cell's box has with the target."""
EDGES = 1
"""Four channels: how far the target's left, top, right and bottom lie outside an expected box on this cell,
in half boxes."""
SIZE_ERROR = 5
"""Two channels: the logs of the mean errors to expect in the logs of that width and height."""
RECENT_SCORE = 7
"""As `SCORE`, for whatever the recent template shows, be that the target or not."""
OBJECT_EDGES = 8
"""As `EDGES`, for the whole object, however loosely the user's box was drawn around it."""
OUTPUTS = 16
"""The last four only fill a vector."""
