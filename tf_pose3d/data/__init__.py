"""Readers of data sets, the record format, and the trainers' input pipelines."""
