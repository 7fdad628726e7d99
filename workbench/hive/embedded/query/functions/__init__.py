"""Every function and operator that the embedded back end answers. `catalog.py` gathers them."""
