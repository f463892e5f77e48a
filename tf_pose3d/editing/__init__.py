"""From a photo to an edited photo."""
