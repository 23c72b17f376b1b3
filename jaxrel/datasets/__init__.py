"""Public example data. Files come from the folder that `JAXREL_DATA` names, or else are downloaded once."""

from jaxrel.datasets.files import SOURCES, fetch
from jaxrel.datasets.loaders import (
    GridCells,
    Microbiome,
    Stocks,
    big_five,
    darwin,
    ecam,
    grid_cells,
    moving_pictures,
    retina,
    sp500,
    supreme_court,
)

__all__ = [
    "SOURCES",
    "GridCells",
    "Microbiome",
    "Stocks",
    "big_five",
    "darwin",
    "ecam",
    "fetch",
    "grid_cells",
    "moving_pictures",
    "retina",
    "sp500",
    "supreme_court",
]
