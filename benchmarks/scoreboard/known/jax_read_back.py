"""An evaluation that reads each batch's score as it goes. Fix: read them together."""

import jax
import jax.numpy as jnp
from turns import FIXED, take_turns

weight = jnp.full((4096, 4096), 1e-3, jnp.bfloat16)
batches = [jnp.full((4096, 4096), i / 16, jnp.bfloat16) for i in range(16)]
score = jax.jit(lambda x, w: jnp.mean(jnp.tanh(jnp.tanh(x @ w) @ w).astype(jnp.float32)))
mean = jax.jit(lambda scores: sum(scores) / len(scores))


def step() -> float:
    if FIXED:
        return float(mean([score(x, weight) for x in batches]))
    return sum(float(score(x, weight)) for x in batches) / 16  # PLANTED sync-in-loop


take_turns(step, lambda: None, steps=20)
