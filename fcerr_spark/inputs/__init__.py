"""What a source's columns mean: their names, and the numbers and times written in them."""
