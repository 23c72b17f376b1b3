"""Every timed job. Importing a module registers its jobs, so this order is that of the table."""

from importlib import import_module

from bench.job import JOBS

_TOPICS = """sampling samples extrapolation counting partitions estimators informative alignments grouping curves
networks equilibrium couplings formats information divergence expected saving commands"""

for topic in _TOPICS.split():
    import_module(f"bench.jobs.{topic}")


def named(words: list[str]) -> list[str]:
    """The jobs whose names hold one of `words`; all of them if there is none."""
    return [name for name in JOBS if not words or any(word in name for word in words)]
