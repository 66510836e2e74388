"""Waveguides, their normal modes, and the sound field.

The time factor is exp(+iωt), so an outgoing wave is exp(−ikr), Im k ≤ 0, and a source in free
space gives exp(−ikR)/R. Depth is positive downwards from the surface.
"""

from pingfield.ocean.environment import Environment
