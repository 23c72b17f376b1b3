"""One multinomial sample from a `Sampler`.

Independent Poisson counts, given their total T, are multinomial with T draws. So we draw each state's count from
a Poisson table aimed a little short, redraw in the rare case that T > M, and add M - T single draws. States whose
counts are too large for tables are split off first, by binomials. States too rare to be worth a draw each are
drawn as one, and that count is then spread over them.
"""

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.counting.rows import first_equal_row
from jaxrel.kernels.counting.spectrum import pack_classes, void_unless
from jaxrel.kernels.sampling.alias import alias_draw
from jaxrel.kernels.sampling.binomial import multinomial
from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.kernels.sampling.tables.sampler import BLOCK, DENSE_PER_SORTED, TAIL_GROUP, Sampler, Tail
from jaxrel.records.spectrum import Spectrum


def _light_counts(key: jax.Array, sampler: Sampler, sample_size: jax.Array) -> jax.Array:
    start, mask, lowest = sampler.states
    words = key_words(key)

    def bits(step: jax.Array, size: int) -> jax.Array:
        return random_bits(words, step, jnp.arange(size, dtype=jnp.uint32))

    def draw_poisson(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        step = state[0]
        counts = lowest.astype(jnp.int32) + alias_draw(bits(step, len(start)), sampler.tables, start, mask)
        # Either total may wrap in 32 bits, but their small difference comes out right.
        return step + 1, counts, sample_size.astype(jnp.int32) - jnp.sum(counts, dtype=jnp.int32)

    def top_up(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        step, counts, missing = state
        streams = step + jnp.arange(sampler.n_blocks, dtype=jnp.uint32)[:, None]
        for_class, for_state = (x.ravel() for x in jnp.split(bits(streams, 2 * BLOCK), 2, axis=1))
        chosen = alias_draw(for_class, sampler.tables, 0, sampler.class_mask)
        first, n_states = (row.at[chosen].get(mode="promise_in_bounds") for row in sampler.classes)
        added = (jnp.arange(len(chosen), dtype=jnp.int32) < missing).astype(jnp.int32)
        counts = counts.at[first + scale(for_state, n_states)].add(added, mode="promise_in_bounds")
        return step + sampler.n_blocks, counts, missing - len(chosen)

    state = jnp.uint32(0), jnp.zeros(start.shape, jnp.int32), jnp.int32(-1)
    state = lax.while_loop(lambda state: state[2] < 0, draw_poisson, state)
    return lax.while_loop(lambda state: state[2] > 0, top_up, state)[1]


def draw_counts(key: jax.Array, sampler: Sampler) -> tuple[jax.Array, jax.Array]:
    """The counts of the heavy states and of the light ones, each padded with zeros."""
    if sampler.heavy is None:
        return jnp.zeros(0, int), _light_counts(key, sampler, sampler.sample_size)
    heavy_key, light_key = jax.random.split(key)
    split = multinomial(heavy_key, sampler.sample_size, sampler.heavy)
    return split[1:], _light_counts(light_key, sampler, split[0])


def _tail_counts(key: jax.Array, tail: Tail, n_draws: jax.Array) -> jax.Array:
    """Spread `n_draws` over the tail's states. Gives the counts of those that were hit, padded with zeros."""
    index = jnp.arange(tail.room, dtype=jnp.int32)
    n_states = len(tail.tables)
    for_group, for_state = (random_bits(key_words(key), jnp.uint32(stream), index) for stream in (0, 1))
    start = alias_draw(for_group, tail.groups, 0, tail.group_mask) * TAIL_GROUP
    state = start + alias_draw(for_state, tail.tables, start.astype(jnp.uint32), jnp.uint32(TAIL_GROUP - 1))
    present = index < n_draws
    if tail.is_counted_in_a_table:
        # Any one draw of a state can stand for it, so long as all agree on which.
        first = jnp.zeros(n_states, jnp.int32).at[state].set(index, mode="promise_in_bounds")
        first = first.at[state].get(mode="promise_in_bounds")
    else:
        first = first_equal_row(state[:, None], present)
    return jnp.zeros(tail.room, jnp.int32).at[first].add(present.astype(jnp.int32), mode="promise_in_bounds")


def count_counts(heavy: jax.Array, light: jax.Array, n_sorted: int, n_copies: int = 1) -> tuple[jax.Array, jax.Array]:
    """A histogram of the counts, whose last bin holds all that are larger; and the counts that may be in that bin.

    Where neighbours mostly have equal counts, each waits for the one before, unless they fill separate copies.
    """
    n_dense = DENSE_PER_SORTED * n_sorted
    small = jnp.concatenate([jnp.minimum(heavy, n_dense), jnp.minimum(light, n_dense)], dtype=jnp.int32)
    place = small + (n_dense + 1) * (jnp.arange(len(small), dtype=jnp.int32) & (n_copies - 1))
    copies = jnp.zeros(n_copies * (n_dense + 1), jnp.int32).at[place].add(1, mode="promise_in_bounds")
    return sum(jnp.split(copies, n_copies), jnp.int32(0)), jnp.concatenate([heavy, light[:n_sorted]])


def pack_counts(histogram: jax.Array, common: jax.Array, n_classes: int) -> Spectrum:
    """The spectrum from `count_counts`. Sorting is slow, so only the commonest states are sorted."""
    large = common >= len(histogram) - 1
    spectrum, _ = pack_classes(
        jnp.concatenate(
            [jnp.arange(len(histogram) - 1, dtype=common.dtype), lax.sort(jnp.where(large, common, 0), is_stable=False)]
        ),
        jnp.concatenate([histogram[:-1], jnp.ones(len(common), jnp.int32)]),
        n_classes,
    )
    return void_unless(jnp.sum(large) == histogram[-1], Spectrum(*(field.astype(int) for field in spectrum)))


def spectrum_of_draw(heavy: jax.Array, light: jax.Array, n_sorted: int, n_classes: int) -> Spectrum:
    """The spectrum of counts whose `light` part runs roughly from the commonest state down."""
    return pack_counts(*count_counts(heavy, light, n_sorted), n_classes)


@jax.jit
def resample(key: jax.Array, sampler: Sampler) -> Spectrum:
    """The spectrum of one multinomial sample, from a `resampler` or a `population_sampler`.

    Rarely it does not fit its padding, and is then not `valid`. Call again with the same key and
    `sampler.wider()`: a new key would under-sample wide resamples.
    """
    room = sampler.n_sorted, sampler.n_classes
    if sampler.tail is None:
        return spectrum_of_draw(*draw_counts(key, sampler), *room)
    head_key, tail_key = jax.random.split(key)
    heavy, light = draw_counts(head_key, sampler)
    in_heavy, in_light = (jnp.arange(len(x)) == at for x, at in zip((heavy, light), sampler.tail.place, strict=True))
    n_draws = jnp.sum(heavy * in_heavy) + jnp.sum(light * in_light)
    light = jnp.concatenate([light * ~in_light, _tail_counts(tail_key, sampler.tail, n_draws)])
    return void_unless(n_draws <= sampler.tail.room, spectrum_of_draw(heavy * ~in_heavy, light, *room))
