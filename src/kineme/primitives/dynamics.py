"""The two systems of a DMP: a decaying phase, and a damped spring that a forcing term drives."""

import numpy as np

from kineme.core.arrays import Floats

ALPHA = 25.0
PHASE_DECAY = 3.0


def phase(u: Floats, decay: float = PHASE_DECAY) -> Floats:
    """Return the phase s = exp(-decay u) at normalised times."""
    return np.exp(-decay * u)
