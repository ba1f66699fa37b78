"""Values a pool of mortgages under millions of rate scenarios, with a new shock in each step.

Fix: the pool's cash flows do not change, so they are worked out once, before the loop.
"""

import itertools
import os
import random

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
import numpy as np
from turns import FIXED, take_turns

SCENARIOS, MONTHS, LOANS = 4_000_000, 360, 260

random.seed(2)
loans = [
    (random.uniform(1e5, 6e5), random.uniform(0.03, 0.07) / 12, random.choice((180, 240, 360)))
    for _ in range(LOANS)
]
rng = np.random.default_rng(2)
levels = jax.device_put(0.04 + 0.008 * rng.standard_normal(SCENARIOS, np.float32))
slopes = jax.device_put(0.0002 * rng.standard_normal(SCENARIOS, np.float32))
lowest = jax.device_put(np.full(SCENARIOS, np.inf, np.float32))
shocks = itertools.cycle(points / 10_000 for points in range(-200, 201, 25))


def cash_flows() -> np.ndarray:
    flows = [0.0] * MONTHS
    for balance, rate, term in loans:  # PLANTED gpu-idle
        payment = balance * rate / (1 - (1 + rate) ** -term)  # PLANTED gpu-idle
        for month in range(term):  # PLANTED gpu-idle
            paid = min(payment, balance * (1 + rate))  # PLANTED gpu-idle
            balance += balance * rate - paid  # PLANTED gpu-idle
            flows[month] += paid  # PLANTED gpu-idle
    return np.array(flows, np.float32)


@jax.jit
def revalue(
    low: jax.Array, flows: jax.Array, level: jax.Array, slope: jax.Array, shock: float
) -> jax.Array:
    years = jnp.arange(1, MONTHS + 1) / 12
    rates = level[:, None] + shock + slope[:, None] * years
    return jnp.minimum(low, jnp.sum(flows * jnp.exp(-rates * years), axis=1))


schedule = cash_flows() if FIXED else None


def step() -> None:
    global lowest
    flows = schedule if FIXED else cash_flows()  # PLANTED gpu-idle
    lowest = revalue(lowest, flows, levels, slopes, next(shocks))


take_turns(step, lambda: jax.block_until_ready(lowest), steps=20)
