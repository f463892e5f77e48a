"""Pure geometry. Coordinates are pixels: x right, y down, z toward the viewer."""
