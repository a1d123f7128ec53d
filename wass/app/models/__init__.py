"""The public classifiers: the methods with images, saving, export and `tuned` around them."""
