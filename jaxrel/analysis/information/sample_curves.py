"""What the divergence needs to know of each sample alone, so that a pair gives the same in any table."""

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.inputs.batch import Batch
from jaxrel.kernels.information.divergence import MOST_DEPTHS, SampleCurve, presence_twice
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program


@program
def _own_curves(rows: tuple[Spectrum, jax.Array]) -> jax.Array:
    def own(spectrum: Spectrum, size: jax.Array) -> jax.Array:
        return jnp.sum(spectrum.multiplicity[:, None] * presence_twice(spectrum.frequency, size, MOST_DEPTHS), axis=0)

    return jax.vmap(own)(*rows)


def sample_curves(batch: Batch) -> SampleCurve:
    """The curve of each sample, as NumPy arrays with a row for each."""
    spectra = batch.padded()
    size = np.sum(spectra.frequency * spectra.multiplicity, axis=1).astype(float)
    row_bytes = 32 * MOST_DEPTHS * spectra.frequency.shape[1]
    own = map_rows(_own_curves, (spectra, size), row_bytes, "samples", progress=False)
    return SampleCurve(size, size, own)
