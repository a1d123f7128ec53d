"""Images to features: the backbone, its cache, and stored features."""
