"""Training the network: labelled videos and stills to pairs, and pairs to weights."""
