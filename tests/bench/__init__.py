"""`make bench`: TPC-H's queries over generated data, beside DuckDB where that is installed."""
