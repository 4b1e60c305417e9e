"""The command line: videos, folders and bags in; tracks, scores and plots out."""
