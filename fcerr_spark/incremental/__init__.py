"""Runs with `state`: find what changed, re-score those periods, and keep the stored sums of the rest."""
