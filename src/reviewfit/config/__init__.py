"""The keys, the presets, the grid, and a spec for each stage. No numpy."""
