"""Public example data. Files come from the folder that `JAXREL_DATA` names, or else are downloaded once."""

from jaxrel.datasets.files import SOURCES, fetch
from jaxrel.datasets.loaders import GridCells, Stocks, darwin, grid_cells, retina, sp500

__all__ = ["SOURCES", "GridCells", "Stocks", "darwin", "fetch", "grid_cells", "retina", "sp500"]
