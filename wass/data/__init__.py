"""Images, image folders, feature files, named data sets and their splits."""
