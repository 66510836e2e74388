"""Backgrounds for `detect`, named by their parts: "k 3", or "k 1 + texture 20 + step -6"."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft
from scipy.special import gamma, gammaincinv, ndtr

from pingfield.active.recording.families import FAMILIES
from pingfield.settings import unknown

_TAILS = {
    name.lower().replace(" ", "_"): name
    for name, family in FAMILIES.items()
    if len(family.shapes) == 1 and name != "Rayleigh"
}
_RANGES = {
    "k": (0.1, 100),
    "weibull": (0.3, 2),
    "lognormal": (0.1, 4),
    "lognormal_texture": (0.1, 3),
    "pareto": (1.1, 100),
    "texture": (0.1, 1000),
    "patch": (0, 1),
    "spikes": (0, 1),
    "undulation": (2, 1e6),
    "wander": (0, 0.5),
    "step": (-60, 60),
    "decay": (0, 6),
    "noise": (-60, 60),
    "pulse": (1, 10_000),
    "shrimp": (0, 1000),
    "sonar": (-60, 100),
    "gain": (-60, 60),
}
_UNDULATION_DB = 3.0
_SPIKE_POWER = 8.0
_NEEDS = {"texture": {"k"}, "patch": set(_TAILS), "wander": {"undulation"}}
_NEEDS |= {name: {"pulse"} for name in ("shrimp", "sonar", "gain")}


@dataclass(frozen=True)
class Scene:
    """Each part's number.

    k, weibull, lognormal, lognormal_texture, pareto: the tail's shape; without one, Rayleigh.
    texture: the cells over which the correlation of K clutter's texture falls to 1/e.
    patch: the share of the ping, at a random place, that has the tail. The rest is Rayleigh.
    spikes: the share of the cells whose mean power is 8 times the level.
    undulation: the period in cells of a swing of ±3 dB, at a random phase.
    wander: the deviation of that swing's frequency, as a share. It changes within a period.
    step: a change of level in dB, at a random place in the middle 60% of the ping.
    decay: the level falls as this power of the time, from the first cell.
    noise: Rayleigh noise is added, at so many dB over the clutter in the middle of the ping.
    pulse, shrimp, sonar, gain: see `Sonar`.
    """

    parts: dict[str, float]

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = {}
        for part in text.lower().split(" + "):
            name, _, number = part.strip().partition(" ")
            if name == "rayleigh":
                continue
            if name not in _RANGES:
                raise ValueError(unknown("part of a scene", name, ["rayleigh", *_RANGES]))
            low, high = _RANGES[name]
            if not (number and low <= float(number) <= high):
                raise ValueError(f"{name} needs a number from {low:g} to {high:g} (got {part!r})")
            parts[name] = float(number)
        if len(parts.keys() & _TAILS) > 1:
            raise ValueError(f"a scene has one tail at most (got {text!r})")
        for name, needed in _NEEDS.items():
            if name in parts and not parts.keys() & needed:
                raise ValueError(f"a {name} needs {' or '.join(sorted(needed))} (got {text!r})")
        return cls(parts)

    @property
    def independent(self) -> bool:
        """Whether its cells are independent, with one known tail about their level."""
        return not self.parts.keys() & {"texture", "noise", "patch", "spikes", "pulse"}

    def draw(
        self, rng: np.random.Generator, size: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Complex cells (ping, cell), and their mean power."""
        level = self._level(rng, size)
        power = level * self._spikes(rng, size)
        if "noise" in self.parts:
            noise = level[:, [size[1] // 2]] * 10 ** (self.parts["noise"] / 10)
            hiss = np.sqrt(noise / 2) * rng.normal(size=(*size, 2)).view(complex)[..., 0]
            return np.sqrt(power) * phases(rng, size) + hiss, level + noise
        return np.sqrt(power) * phases(rng, size), level

    def hazard(self, ratio: np.ndarray) -> np.ndarray:
        """−ln of the chance that an `independent` cell exceeds `ratio` times its mean power."""
        for name in self.parts.keys() & _TAILS:
            scaled = ratio.ravel() * self._mean
            return (
                FAMILIES[_TAILS[name]]
                .hazard(scaled, np.array(self.parts[name]))
                .reshape(ratio.shape)
            )
        return ratio

    @property
    def _mean(self) -> float:
        """Of the power, at the scale that `FAMILIES` has."""
        if "weibull" in self.parts:
            return gamma(1 + 2 / self.parts["weibull"])
        if "pareto" in self.parts:
            return self.parts["pareto"] / (self.parts["pareto"] - 1)
        return np.exp(self.parts.get("lognormal", self.parts.get("lognormal_texture", 0)) ** 2 / 2)

    def _spikes(self, rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
        parts, power = self.parts, rng.standard_exponential(size)
        if "texture" in parts:
            nodes = np.linspace(-7, 7, 561)
            texture = gammaincinv(parts["k"], ndtr(nodes)) / parts["k"]
            power *= np.interp(_correlated(rng, size, parts["texture"]), nodes, texture)
        elif "k" in parts:
            power *= rng.gamma(parts["k"], 1 / parts["k"], size)
        elif "weibull" in parts:
            power **= 2 / parts["weibull"]
        elif "lognormal" in parts:
            power = rng.lognormal(0, parts["lognormal"], size)
        elif "lognormal_texture" in parts:
            power *= rng.lognormal(0, parts["lognormal_texture"], size)
        elif "pareto" in parts:
            power /= rng.gamma(parts["pareto"], 1 / parts["pareto"], size)
        power /= self._mean
        if "patch" in parts:
            along = np.arange(size[1]) / size[1] - rng.random((size[0], 1)) * (1 - parts["patch"])
            inside = (along >= 0) & (along < parts["patch"])
            power = np.where(inside, power, rng.standard_exponential(size))
        if "spikes" in parts:
            power[rng.random(size) < parts["spikes"]] *= _SPIKE_POWER
        return power

    def _level(self, rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
        cell, (phase, place) = np.arange(size[1]), rng.random((2, size[0], 1))
        level_db = -10 * self.parts.get("decay", 0) * np.log10(cell + 1)
        if "undulation" in self.parts:
            turns = cell / self.parts["undulation"] + phase
            if "wander" in self.parts:
                changes = self.parts["wander"] * _correlated(rng, size, self.parts["undulation"])
                turns += np.cumsum(changes, axis=1) / self.parts["undulation"]
            level_db = level_db + _UNDULATION_DB * np.sin(2 * np.pi * turns, dtype=np.float32)
        if "step" in self.parts:
            level_db = level_db + self.parts["step"] * (cell > (0.2 + 0.6 * place) * size[1])
        return np.broadcast_to(np.exp(np.log(10) / 10 * level_db), size)


def phases(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """Complex numbers of unit size."""
    angles = 2 * np.pi * rng.random(size, np.float32)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).view(np.complex64)[..., 0]


def _correlated(rng: np.random.Generator, size: tuple[int, int], cells: float) -> np.ndarray:
    """Unit Gaussians whose correlation is exp(−lag / `cells`), around a circle."""
    lags = np.minimum(np.arange(size[1]), size[1] - np.arange(size[1]))
    density = fft.rfft(np.exp(-lags / cells)).real.clip(0)
    return fft.irfft(fft.rfft(rng.normal(size=size)) * np.sqrt(density), size[1])
