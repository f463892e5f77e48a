"""Times every feature beside its baseline. `make bench` runs them all."""
