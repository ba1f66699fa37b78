"""Training that draws each batch with NumPy, once it has the last loss. Fix: threads draw ahead."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
from turns import FIXED, take_turns


def draw() -> np.ndarray:
    walk = np.random.default_rng().standard_normal((8192, 64)).sum(1)  # PLANTED gpu-idle
    return np.asarray(walk, np.float32)


def loss_of(weights: jax.Array, batch: jax.Array) -> jax.Array:
    x = jnp.sin(batch[:, None] * jnp.arange(4096)).astype(jnp.bfloat16)
    for weight in weights:
        x = jnp.tanh(x @ weight)
    return jnp.mean(jnp.square(x.astype(jnp.float32)))


def update(weights: list[jax.Array], batch: jax.Array) -> tuple[list[jax.Array], jax.Array]:
    loss, gradients = jax.value_and_grad(loss_of)(weights, batch)
    return [w - 0.01 * g for w, g in zip(weights, gradients)], loss


weights = [jnp.full((4096, 4096), 1e-4, jnp.bfloat16) for _ in range(4)]
train, pool = jax.jit(update), ThreadPoolExecutor(4)
ahead = deque(pool.submit(draw) for _ in range(4 if FIXED else 0))


def step() -> float:
    if FIXED:
        ahead.append(pool.submit(draw))
    batch = ahead.popleft().result() if FIXED else draw()
    weights[:], loss = train(weights, batch)
    return float(loss)


take_turns(step, lambda: jax.block_until_ready(weights), steps=16)
