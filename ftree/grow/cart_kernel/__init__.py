"""A second route for CART's own pipeline, which changes only the speed. A reader can skip it."""
