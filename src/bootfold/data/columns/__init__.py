"""From a column's cells to numbers or levels, or to a message where they could be either."""
