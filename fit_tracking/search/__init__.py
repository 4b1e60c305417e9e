"""FIT: the pruned arg-max of a score that is a sum of bounded terms."""
