"""Direct coupling analysis: a Potts model of sequences, p(a) proportional to exp(sum h_i(a_i) + sum e_ij(a_i, a_j)).

Sequences are rows of codes below `n_letters`. Couplings are `(columns, columns, letters, letters)`.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.linalg import cho_factor, cho_solve

from jaxrel.kernels.numerics.precision import full_precision


def _as_matrix(blocks: jax.Array) -> jax.Array:
    size = blocks.shape[0] * blocks.shape[2]
    return blocks.swapaxes(1, 2).reshape(size, size)


def _as_blocks(matrix: jax.Array, n_columns: int) -> jax.Array:
    return matrix.reshape(n_columns, -1, n_columns, len(matrix) // n_columns).swapaxes(1, 2)


def _inverse(matrix: jax.Array) -> jax.Array:
    """The inverse of a positive definite matrix.

    Its corner from any row on needs only that corner of the Cholesky factor, so in strips it takes under half the work.
    """
    factor, _ = cho_factor(matrix, lower=True)
    n = len(matrix)
    width = max(-(-n // 6), 256)
    strips = []
    for first in range(0, n, width):
        units = jnp.eye(n - first, min(width, n - first), dtype=matrix.dtype)
        strips.append(jnp.pad(cho_solve((factor[first:, first:], True), units).T, ((0, 0), (first, 0))))
    upper = jnp.concatenate(strips)
    return jnp.where(jnp.tri(n, dtype=bool), upper.T, upper)


def letter_frequencies(codes: jax.Array, weights: jax.Array, n_letters: int) -> jax.Array:
    """The weighted share of each letter in each column."""
    columns = jnp.arange(codes.shape[1])
    return jnp.zeros((len(columns), n_letters), weights.dtype).at[columns, codes].add(weights[:, None] / weights.sum())


def pair_frequencies(codes: jax.Array, weights: jax.Array, n_letters: int) -> jax.Array:
    """The weighted share of each pair of letters in each pair of columns.

    Counting takes `n_letters` squared times fewer steps than a product of one-hot matrices.
    """
    n = codes.shape[1]
    columns = jnp.arange(n, dtype=jnp.int32)
    shares = jnp.repeat(weights / weights.sum(), n)
    first = (columns * n_letters + codes.astype(jnp.int32)) * n_letters
    twice = jnp.tile(codes.astype(jnp.int32), 2)

    def count(offset: jax.Array) -> jax.Array:
        cells = (first + lax.dynamic_slice_in_dim(twice, offset, n, axis=1)).ravel()
        return jnp.zeros(n * n_letters**2, weights.dtype).at[cells].add(shares, mode="promise_in_bounds")

    # Offsets up to half way round the columns reach every pair, in one order or the other.
    offsets = jnp.arange(n // 2 + 1)
    counts = lax.map(count, offsets).reshape(-1, n, n_letters, n_letters)
    others = (columns + offsets[:, None]) % n
    pairs = jnp.zeros((n, n, n_letters, n_letters), weights.dtype)
    return pairs.at[columns, others].set(counts).at[others, columns].set(counts.swapaxes(2, 3))


@full_precision
def mean_field_couplings(pairs: jax.Array, pseudocount: float = 0.5) -> tuple[jax.Array, jax.Array]:
    """Couplings and fields from `pair_frequencies` (Morcos et al. 2011), in the gauge where letter 0 has none.

    A column that never varies gets no couplings. The pseudocount alone would tie all such columns strongly together.
    """
    n, n_letters = pairs.shape[1:3]
    single = (1 - pseudocount) * jnp.einsum("iiaa->ia", pairs) + pseudocount / n_letters
    kept = single[:, 1:]
    same = jnp.eye(n, dtype=bool)[:, :, None, None]
    joint = (1 - pseudocount) * pairs[..., 1:, 1:] + pseudocount / n_letters**2
    joint = jnp.where(same, kept[:, None, :, None] * jnp.eye(n_letters - 1), joint)
    varies = jnp.count_nonzero(jnp.einsum("iiaa->ia", pairs), axis=1) > 1
    counts = same | (varies[:, None] & varies)[:, :, None, None]
    covariance = _as_matrix(jnp.where(counts, joint - kept[:, None, :, None] * kept[:, None, :], 0))
    couplings = jnp.where(same, 0, -_as_blocks(_inverse(covariance), n))
    fields = jnp.log(kept / single[:, :1]) - (couplings * kept[:, None, :]).sum(axis=(1, 3))
    return jnp.pad(couplings, ((0, 0), (0, 0), (1, 0), (1, 0))), jnp.pad(fields, ((0, 0), (1, 0)))


def zero_sum_gauge(couplings: jax.Array, fields: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The same model with couplings that sum to zero over either letter, and fields that do too."""
    rows = couplings.mean(axis=3)
    centred = rows - rows.mean(axis=2, keepdims=True)
    fields = fields + centred.sum(axis=1)
    return couplings - rows[..., None] - centred.swapaxes(0, 1)[:, :, None], fields - fields.mean(axis=1, keepdims=True)


def contact_scores(couplings: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each pair's Frobenius norm less the average-product correction (Dunn et al. 2008), and the norm itself."""
    norms = jnp.sqrt(jnp.sum(couplings**2, axis=(2, 3)))
    norms = (norms + norms.T) / 2
    sums = norms.sum(axis=1)
    n_coupled = jnp.maximum(jnp.count_nonzero(sums), 2)
    correction = jnp.outer(sums, sums) * n_coupled / ((n_coupled - 1) * jnp.where(sums.any(), sums.sum(), 1))
    return jnp.where(jnp.eye(len(norms), dtype=bool), 0, norms - correction), norms


def potts_at(point: jax.Array, scale: jax.Array, single: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Couplings and fields from a vector: the fields at the mean sequence, then each pair's couplings once."""
    n, n_letters = single.shape
    scaled = point * scale
    pairs = scaled[single.size :].reshape(-1, n_letters, n_letters)
    upper = jnp.zeros((n, n, n_letters, n_letters), point.dtype).at[jnp.triu_indices(n, 1)].set(pairs)
    couplings = upper + upper.transpose(1, 0, 3, 2)
    return couplings, scaled[: single.size].reshape(n, -1) - (couplings * single[:, None, :]).sum(axis=(1, 3))


@full_precision
def potts_pseudolikelihood(couplings: jax.Array, fields: jax.Array, codes: jax.Array, weights: jax.Array) -> jax.Array:
    """The weighted sum over sequences and columns of log p(letter | the other columns) (Ekeberg et al. 2013)."""
    seen = jax.nn.one_hot(codes, fields.shape[1], dtype=fields.dtype)
    logits = fields + (seen.reshape(len(codes), -1) @ _as_matrix(couplings)).reshape(seen.shape)
    return weights @ jnp.sum(seen * jax.nn.log_softmax(logits), axis=(1, 2))
