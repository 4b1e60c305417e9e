"""Several targets on one stream: ids, frame history, time budget."""
