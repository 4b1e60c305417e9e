"""What `bench` times."""
