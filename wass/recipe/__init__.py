"""Our recipe: choose source classes, whiten by them, rehearse, and fit the head."""
