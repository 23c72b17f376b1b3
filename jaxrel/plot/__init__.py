"""Results as matplotlib plots. Each function draws on `ax`, or on a new figure, and returns the axes."""

from jaxrel.plot.alignments import alignment, contact_map
from jaxrel.plot.clustering_plots import clustering, relevance_curve
from jaxrel.plot.comparing import comparison, extrapolation, rarefaction, rarefaction_curve, richness_bound, size_needed
from jaxrel.plot.counting import analysis, spectrum, tally
from jaxrel.plot.dependence import serial_dependence
from jaxrel.plot.estimators import convergence, entropy_interval, probabilities, unseen_states
from jaxrel.plot.informative import bounds, chains, frontier, relevance_plane, traces
from jaxrel.plot.networks import couplings, hidden_unit_sweep
from jaxrel.plot.partitions import (
    blocks,
    draws,
    merge_history,
    partition,
    partition_posterior,
    random_partitions,
    scaling,
)
from jaxrel.plot.power_laws import hidden_field, power_law
from jaxrel.plot.sampling import histogram
from jaxrel.plot.selection_plots import selection, selection_sweep, subset_scores
from jaxrel.plot.spikes import multiscale_curves, multiscale_relevance, raster, spike_words

__all__ = [
    "alignment",
    "analysis",
    "blocks",
    "bounds",
    "chains",
    "clustering",
    "comparison",
    "contact_map",
    "convergence",
    "couplings",
    "draws",
    "entropy_interval",
    "extrapolation",
    "frontier",
    "hidden_field",
    "hidden_unit_sweep",
    "histogram",
    "merge_history",
    "multiscale_curves",
    "multiscale_relevance",
    "partition",
    "partition_posterior",
    "power_law",
    "probabilities",
    "random_partitions",
    "rarefaction",
    "rarefaction_curve",
    "raster",
    "relevance_curve",
    "relevance_plane",
    "richness_bound",
    "scaling",
    "selection",
    "selection_sweep",
    "serial_dependence",
    "size_needed",
    "spectrum",
    "spike_words",
    "subset_scores",
    "tally",
    "traces",
    "unseen_states",
]
