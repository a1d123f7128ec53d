"""The class weights that bring a source nearest to a target. Arrays in, arrays out."""
