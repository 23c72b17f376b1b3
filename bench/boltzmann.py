"""Other ways to fit and to sample the maximum-entropy model. They share no code with jaxrel.

A model here is for units of 0 and 1: one symmetric matrix, with the fields on its diagonal, all in log odds.
"""

import numba
import numpy as np

_BLOCKS = 8  # of chains, which share the cores


@numba.njit(parallel=True, fastmath=True)
def run_chains(model: np.ndarray, chains: np.ndarray, n_sweeps: int, seed: int) -> np.ndarray:
    """Gibbs sweeps of boolean `chains`, in place. Returns how often each pair was up together after a sweep.

    A chain keeps the odds of all its units, so only a flip costs more than one random number.
    """
    n_units = len(model)
    own = np.exp(np.diag(model))
    raised = np.exp(model - np.diag(np.diag(model)))
    lowered = 1 / raised
    counts = np.zeros((_BLOCKS, n_units, n_units))
    for block in numba.prange(_BLOCKS):
        odds, up = np.empty(n_units), np.empty(n_units, np.int64)
        counter = np.uint64(seed * _BLOCKS + block) * np.uint64(0xD1342543DE82EF95)
        for chain in chains[block::_BLOCKS]:
            odds[:] = own
            for i in range(n_units):
                if chain[i]:
                    for j in range(n_units):
                        odds[j] *= raised[i, j]
            for _ in range(n_sweeps):
                n_up = 0
                for i in range(n_units):
                    counter += np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
                    bits = (counter ^ (counter >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
                    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
                    is_up = np.int64(bits >> np.uint64(11)) * 2.0**-53 * (1 + odds[i]) < odds[i]
                    if is_up != chain[i]:
                        chain[i] = is_up
                        factors = raised if is_up else lowered
                        for j in range(n_units):
                            odds[j] *= factors[i, j]
                    up[n_up] = i
                    n_up += is_up
                for a in range(n_up):
                    for b in range(n_up):
                        counts[block, up[a], up[b]] += 1
    return counts.sum(axis=0) / (len(chains) * n_sweeps)


def pair_rates(rows: np.ndarray) -> np.ndarray:
    """How often each pair of the boolean `rows` is up together, with each unit's rate on the diagonal."""
    values = rows.astype(np.float32)
    return (values.T @ values).astype(float) / len(rows)


def in_log_odds(couplings: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """A model for spins of -1 and +1, as one for 0 and 1."""
    return 4 * couplings + np.diag(2 * fields - 2 * couplings.sum(axis=1))


def boltzmann_learning(rows: np.ndarray, rate: float, n_steps: int, n_chains: int) -> np.ndarray:
    """Persistent chains, a sweep for each centred gradient step, and the mean of the last half of the steps."""
    target = pair_rates(rows)
    means = np.diag(target)
    model = np.diag(np.log(means / (1 - means)))
    chains = rows[np.random.default_rng(0).integers(len(rows), size=n_chains)]
    total = np.zeros(model.shape)
    for step in range(n_steps):
        gap = target - run_chains(model, chains, 1, step)
        move = gap - np.outer(np.diag(gap), means) - np.outer(means, np.diag(gap))
        np.fill_diagonal(move, 0)
        model += rate * (move + np.diag(np.diag(gap) - (move * means).sum(axis=1)))
        if step >= n_steps // 2:
            total += model
    return total / (n_steps - n_steps // 2)


def adabmdca(rows: np.ndarray, rate: float, n_steps: int, n_chains: int) -> np.ndarray:
    """adabmDCA's training loop on an alphabet of two letters, with its Numba sampler and a sweep for each step."""
    import torch
    from adabmDCA.numba_kernels import onehot_sampler
    from adabmDCA.training import train_graph

    n_units = rows.shape[1]
    letters = np.stack([~rows, rows], axis=2)
    pairs = torch.tensor(pair_rates(letters.reshape(len(rows), -1)), dtype=torch.float32)
    singles = pairs.diagonal().reshape(n_units, 2)
    mask = ~torch.eye(n_units, dtype=torch.bool)[:, None, :, None].expand(n_units, 2, n_units, 2)
    _, fitted, _ = train_graph(
        sampler=onehot_sampler("metropolized_gibbs"),
        chains=torch.tensor(letters[np.random.default_rng(0).integers(len(rows), size=n_chains)], dtype=torch.float32),
        mask=mask,
        fi_target=singles,
        fij_target=pairs.reshape(mask.shape),
        params={"bias": singles.log(), "coupling_matrix": torch.zeros(mask.shape)},
        nsweeps=1,
        lr=rate,
        max_epochs=n_steps,
        target_pearson=1.0,
    )
    bias = fitted["bias"].double().numpy()
    on_up = np.diff(fitted["coupling_matrix"].double().numpy(), axis=1)[:, 0]
    return np.diff(on_up)[..., 0] + np.diag(np.diff(bias)[:, 0] + on_up[..., 0].sum(axis=1))
