"""Losses, one subclassed Keras model a trainer, and the loop that runs them all."""
