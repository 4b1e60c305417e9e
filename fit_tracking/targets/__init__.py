"""Several targets on one camera's frames. Start reading at `pipeline.py`."""
