import numpy as np

import jaxrel as jr

P = jr.populations.zipf(1, 50)


def chain(seed, stay=0.9, n=3000, p=P):
    rng = np.random.default_rng(seed)
    return rng.choice(len(p), n, p=p)[np.cumsum(rng.random(n) > stay) % n]


def observations(tally):
    return tally.states[tally.series.codes if tally.series else tally.arrivals.codes()].tolist()
