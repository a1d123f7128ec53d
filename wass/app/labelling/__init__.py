"""Labelling a pile, and sorting and counting it."""
