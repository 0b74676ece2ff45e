"""Labelled, immutable data: variables, factors, the DAG, evidence and distributions."""
