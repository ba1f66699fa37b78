"""Trains a small JAX model. A comment names each line that has work once the window is open."""

import ctypes

import jax
import jax.numpy as jnp


def loss(weights: jax.Array, batch: jax.Array) -> jax.Array:
    return jnp.tanh(jnp.tanh(batch @ weights) @ weights).sum()


gradient_of = jax.jit(jax.grad(loss))
weights, batch = jnp.ones((2048, 2048)), jnp.ones((4096, 2048))
for step in range(23):
    if step == 3:
        weights.block_until_ready()
        ctypes.CDLL("libcuda.so.1").cuProfilerStart()
    gradient = gradient_of(weights, batch)  # work
    weights = weights - 1e-3 * gradient  # work
    norm = jnp.sort(gradient).sum()  # work
    logged = float(norm)  # work
