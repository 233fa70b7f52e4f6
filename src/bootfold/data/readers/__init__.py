"""From each format to the cells of its columns, without the rows that are not data."""
