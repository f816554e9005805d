"""Random schemas, data and statements, which must give what SQLite gives under every layout and node count."""
