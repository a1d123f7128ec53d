"""The data sets that only the book uses. `wass.experiments.corpora` gives grids their names."""
