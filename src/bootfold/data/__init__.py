"""Users' tables and the built-in ones, from a source to the rows that an experiment uses."""
