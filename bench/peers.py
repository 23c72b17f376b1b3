"""The same work through other packages."""

import warnings

import numpy as np


def power_law_test(values: np.ndarray, n_resamples: int) -> float:
    """The fit and the goodness-of-fit bootstrap of Clauset, Shalizi & Newman, through `powerlaw` at its defaults."""
    import powerlaw

    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        fit = powerlaw.Fit(values, discrete=True, verbose=0)
        body, distances = values[values < fit.xmin], []
        for n_body in rng.binomial(len(values), len(body) / len(values), n_resamples):
            tail = fit.power_law.generate_random(len(values) - n_body, estimate_discrete=True)
            distances.append(
                powerlaw.Fit(np.append(rng.choice(body, n_body), tail), discrete=True, verbose=0).power_law.D
            )
        return float(np.mean(np.array(distances) >= fit.power_law.D))
