"""The only code that touches files and tables: sources, results and state."""
