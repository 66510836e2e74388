"""A processor that learns what the replicas fail to explain, and whitens it."""

import numpy as np

from pingfield.mfp.replicas import Replicas


class Whitened:
    """Matches data and replicas after whitening both by the training residuals' covariance."""

    def __init__(self, loading=0.01):
        self.loading = loading

    def fit(self, data, replicas, positions_m):
        rows = abs(positions_m[:, :1] - replicas.ranges_m).argmin(1)
        columns = abs(positions_m[:, 1:] - replicas.depths_m).argmin(1)
        g = replicas.unit[:, np.ravel_multi_index((rows, columns), replicas.grid), None]
        x = data.vectors.swapaxes(0, 1)  # (tone, example, snapshot, phone)
        residuals = (x - np.vecdot(g, x)[..., None] * g).reshape(data.tones, -1, data.phones)
        covariance = residuals.mT @ residuals.conj() / residuals[0].size
        covariance += self.loading * np.eye(data.phones) * covariance.trace(0, 1, 2).mean()
        self.whitener = np.linalg.inv(np.linalg.cholesky(covariance)).mT
        self.white = Replicas.from_field((replicas.unit @ self.whitener).astype(np.complex64))

    def __call__(self, data, replicas):
        return replicas.on_grid(self.white.power(data.vectors @ self.whitener).sum(axis=-2))
