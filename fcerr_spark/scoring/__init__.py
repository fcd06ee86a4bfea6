"""DataFrame in, DataFrame out: pairs, history, tables, comparisons and checks."""
