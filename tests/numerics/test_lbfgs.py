import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxrel.kernels.numerics.lbfgs import descend, start_descent, start_memory


def test_lbfgs_takes_the_directions_of_optax(x64):
    stiffness = np.geomspace(1, 300, 12)
    objective = jax.jit(jax.value_and_grad(lambda x: jnp.sum(stiffness * x**2 + x**4)))
    step = jax.jit(descend)
    peer = optax.scale_by_lbfgs(3)
    peer_update = jax.jit(peer.update)
    start = np.linspace(1, 2, 12)
    descent, memory, peer_memory = jax.jit(lambda x: (start_descent(x), start_memory(x, 3), peer.init(x)))(start)
    n_refused = 0
    for iteration in range(30):
        value, gradient = objective(descent.trial)
        descent, memory = step(descent, memory, value, gradient, 0.0)
        if descent.n_trials:
            n_refused += 1
            continue
        update, peer_memory = peer_update(gradient, peer_memory, descent.point)
        np.testing.assert_allclose(-descent.direction, update if iteration else gradient, rtol=1e-9)
    assert 0 < n_refused < 20  # so the memory has had to ignore trials, and has been round several times
