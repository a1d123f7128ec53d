"""What every method rests on: features, checks, labels and devices."""
