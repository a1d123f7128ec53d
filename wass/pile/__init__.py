"""A pile with no labels: choose what to label, spread the labels, and count."""
