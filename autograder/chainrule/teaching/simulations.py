"""Simulated observations: a gravitational-wave chirp, and galaxies. The same generator state gives the same data."""

from dataclasses import dataclass

import numpy as np

GALAXY_CLASSES = ("elliptical", "spiral")
_SUN_SECONDS = 4.925e-6
"""The Sun's mass as a time, GM/c³."""


@dataclass(frozen=True)
class Recording:
    strain: np.ndarray
    """White noise of standard deviation 1, with the chirp added."""
    template: np.ndarray
    """The chirp's shape, scaled so that its squares sum to 1."""
    start: int
    """The sample at which the chirp begins."""
    rate: int
    """Samples per second."""


def chirp(rng: np.random.Generator, signal_to_noise: float = 9) -> Recording:
    """Eight seconds of noise that hide one second of an inspiral with a chirp mass of 10 Suns, to leading order."""
    rate, mass = 1024, 10 * _SUN_SECONDS
    # The formula diverges at the merger, so it stops a little before.
    time_left = 1.01 - np.arange(rate) / rate
    phase = -2 * (time_left / (5 * mass)) ** (5 / 8)
    taper = np.minimum(1, np.minimum(np.arange(rate) / 100, np.arange(rate)[::-1] / 8))
    template = taper * time_left ** (-1 / 4) * np.cos(phase)
    template /= np.linalg.norm(template)
    strain = rng.standard_normal(8 * rate)
    start = int(rng.integers(rate, 6 * rate))
    strain[start : start + rate] += signal_to_noise * template
    return Recording(strain, template, start, rate)


def galaxy(rng: np.random.Generator, spiral: bool, size: int = 28, noise: float = 0.05) -> np.ndarray:
    """One image, (size, size), from 0 to 1. Position, tilt, extent and brightness are drawn alike for both kinds."""
    y, x = np.mgrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j] - rng.uniform(-0.2, 0.2, (2, 1, 1))
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi))
    face_on = (turned.real + 1j * turned.imag / rng.uniform(0.6, 1)) / rng.uniform(0.3, 0.45)
    radius, angle = np.abs(face_on), np.angle(face_on)
    light = np.exp(-(radius ** rng.uniform(0.8, 1.2)))
    if spiral:
        # Two logarithmic arms, which fade into the bulge. They move light around, and add none on average.
        winding = rng.choice([-1, 1]) * rng.uniform(2, 3.2)
        arms = np.cos(2 * (angle - winding * np.log(radius + 0.3)) + rng.uniform(0, 2 * np.pi))
        light *= 1 + rng.uniform(0.6, 0.95) * arms * np.tanh(2 * radius**2)
    return np.clip(0.05 + rng.uniform(0.6, 0.95) * light + noise * rng.standard_normal((size, size)), 0, 1)


def galaxies(rng: np.random.Generator, count: int, size: int = 28) -> tuple[np.ndarray, np.ndarray]:
    """Images (count, 1, size, size) and their labels, which index GALAXY_CLASSES. Half are spirals."""
    labels = rng.permutation(count) % 2
    images = np.array([galaxy(rng, bool(label), size) for label in labels])
    return images.reshape(count, 1, size, size), labels


def jiggle(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each of the images X, (m, C, H, W), moved by up to 1.5 pixels, and turned, stretched and sheared a little."""
    m, _, H, W = X.shape
    centre, last = (np.array([[H], [W]]) - 1) / 2, np.array([[H], [W]]) - 1
    warp = np.eye(2) + rng.uniform(-0.15, 0.15, (m, 2, 2))
    source = warp @ (np.indices((H, W)).reshape(2, -1) - centre) + centre + rng.uniform(-1.5, 1.5, (m, 2, 1))
    y, x = np.clip(source.round(), 0, last).astype(int).swapaxes(0, 1)
    return np.take_along_axis(X.reshape(m, -1, H * W), (y * W + x)[:, None], axis=2).reshape(X.shape)
