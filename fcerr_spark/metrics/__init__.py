"""Sums, and the catalogue of metrics that are functions of them."""
