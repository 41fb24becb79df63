"""Import of chart files and printouts into a case."""
