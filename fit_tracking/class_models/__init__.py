"""Root filters: file format, the shipped models, import, training."""
