"""What the text of one cell can mean: a number, a date or a missing value."""
