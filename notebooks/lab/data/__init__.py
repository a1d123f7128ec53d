"""The data sets that only the book uses."""
