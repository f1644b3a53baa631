"""Total variability: a voice moves the UBM's means by Tω, where ω is its i-vector, of rank R."""

import numpy as np
from scipy.linalg import get_lapack_funcs

PRIOR_FRAMES = 300


class Variability:
    """T, as Σ^-½ T. Statistics are the counts N (..., C) and the projections TᵀΣ⁻¹F (..., R)."""

    def __init__(self, matrix: np.ndarray) -> None:
        """`matrix` is (C, F, R)."""
        self.matrix, self.rank = matrix, matrix.shape[2]
        # Each component's TᵀΣ⁻¹T is symmetric. Reading it is most of the work, so only a triangle is kept.
        rows, columns = np.triu_indices(self.rank)
        self._triangle, self._multiplicity = rows * self.rank + columns, (2 - (rows == columns)).astype(matrix.dtype)
        self._square = np.zeros((self.rank, self.rank), int)
        self._square[rows, columns] = self._square[columns, rows] = np.arange(len(rows))
        self._grams = np.stack([(block.T @ block).take(self._triangle) for block in matrix])
        self._diagonals = (matrix**2).sum(1)

    def project(self, first_order: np.ndarray) -> np.ndarray:
        """TᵀΣ⁻¹F, from (M, C * F) of Σ^-½ F."""
        return first_order @ self.matrix.reshape(-1, self.rank)

    def precisions(self, counts: np.ndarray) -> np.ndarray:
        """Eq. 3's Λ, as (S, R, R)."""
        triangles = counts.astype(self._grams.dtype) @ self._grams
        triangles[:, self._square.diagonal()] += 1
        return triangles.take(self._square, 1)

    def comparable_ivectors(self, counts: np.ndarray, projections: np.ndarray) -> np.ndarray:
        """ω for PLDA, as (S, R), with no matrix to invert: training turns T so that Λ is diagonal on average.

        The prior grows with the frames. Otherwise it would shrink a short stretch away from a long one of its voice.
        """
        return projections / (counts.sum(1, keepdims=True) / PRIOR_FRAMES + counts @ self._diagonals)

    def covariances(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Λ⁻¹ as (S, R, R), and ln |Λ| as (S,)."""
        factorise, invert = get_lapack_funcs(("potrf", "trtri"), (self._grams,))
        covariances, log_determinants = self.precisions(counts), np.zeros(len(counts))
        for index, precision in enumerate(covariances):
            factor = factorise(precision.T, lower=True)[0]
            log_determinants[index] = 2 * np.log(factor.diagonal()).sum()
            inverse = invert(factor, lower=True)[0]
            covariances[index] = inverse.T @ inverse
        return covariances, log_determinants

    def expected_squares(self, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """(S, C): the expectation of ωᵀTᵀΣ⁻¹Tω in each component. The covariance is the trace term of eq. 5."""
        moments = (covariances + means[:, :, None] * means[:, None]).reshape(len(means), -1)
        return (moments.take(self._triangle, 1).astype(self._grams.dtype) * self._multiplicity) @ self._grams.T
