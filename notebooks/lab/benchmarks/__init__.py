"""What `make bench` measures. None of it is needed to use the library."""
