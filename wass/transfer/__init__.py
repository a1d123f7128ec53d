"""From class weights to a classifier for the target. Arrays in, arrays out."""
