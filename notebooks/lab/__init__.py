"""What several notebooks share and no user of the package imports."""
