"""Grids of notebook runs, what a run does, and the results that it leaves."""
