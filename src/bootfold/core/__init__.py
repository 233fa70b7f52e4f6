"""What every layer shares: errors, limits, the base of the schema, columns, records and workers."""
