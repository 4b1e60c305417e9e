"""The demo and the timing of the node. The node itself imports none of this."""
