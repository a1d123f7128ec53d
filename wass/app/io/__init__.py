"""Users' input: folders, lists of images and feature tables."""
