"""The config's keys, presets, grids and specs. This package must not load numpy."""
