"""How the book looks, and how its pages read results."""
