"""Solving (F + βR)u = c for many β and many c at once, in one growing subspace."""

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from ...arrays import Array
from ...errors import InputError
from ...observers.linear import whitening
from ...parallel import Progress

_MOST_APPLIED = 8000  # Vectors, before giving up.
_MOST_KEPT = 2500
_MOST_NUMBERS = 2**27  # In the basis, and as many again in its products: 2 GB together.
_LEAST_ROOM = 1000  # Vectors, whatever they take: restarting more often can stall.
_FACTORISATIONS = 10  # Up to this many values of β, factorising each beats one eigendecomposition.
_SINGULAR = 1e-14


class Subspace:
    """A `basis` V for `equations`, with the small matrices `data` = VᵀFV and `penalty` = VᵀRV.

    The basis is kept orthonormal in F + βR, for a `beta` amid the `betas` that it is to serve.
    F is applied once to each of its vectors. Keep no view of `basis` or `products` past `extend`.
    """

    def __init__(self, equations: Any, betas: Array) -> None:
        typical, length = equations.preconditioner.typical, equations.length
        self.beta = np.clip(np.sqrt(betas.min() * betas.max()), 1e-4 * typical, 1e4 * typical)
        self._equations, self._done = equations, 0.0
        self._store = np.empty((0, 2, length))
        self.data = self.penalty = np.empty((0, 0))
        self.applied = self.restarts = 0
        self._capacity = min(_MOST_KEPT, max(_MOST_NUMBERS // length, _LEAST_ROOM))

    def __len__(self) -> int:
        return len(self.data)

    @property
    def basis(self) -> Array:
        """V, as [vector, unknown]."""
        return self._store[:, 0]

    @property
    def products(self) -> Array:
        """F times each vector of the basis."""
        return self._store[:, 1]

    def improve(
        self, solutions: Array, vectors: Array, error: float, rtol: float, progress: Progress = None
    ) -> bool:
        """Extend by `vectors` if `error` exceeds `rtol`. False means that the solutions are final.

        A full subspace first shrinks to the span of the `solutions`, given as coefficients.
        """
        if progress:
            self._done = max(self._done, np.log(max(error, rtol)) / np.log(rtol))
            progress(self._done)
        if error <= rtol:
            return False
        if self.applied >= _MOST_APPLIED:
            raise InputError(
                f"after {self.applied:,} vectors the relative error is still about {error:.1g}, "
                f"against {rtol:g}; raise `rtol`, or leave out the most extreme values of beta"
            )
        if len(self) + len(vectors) > self._capacity:
            self._restart(solutions.reshape(-1, len(self)))
        return self.extend(vectors) > 0

    def extend(self, vectors: Array) -> int:
        """Add the parts of `vectors` that are new, and return how many there were."""
        before = np.linalg.norm(vectors, axis=1)
        for _ in range(2):  # The second pass removes what rounding left of the first.
            data, penalty = self._couplings(vectors, self.basis, self.products)
            vectors = vectors - (data + self.beta * penalty) @ self.basis
        vectors = vectors[np.linalg.norm(vectors, axis=1) > 1e-10 * before]
        if not len(vectors):
            return 0
        products = self._equations.data_term(vectors)
        self.applied += len(vectors)
        data, penalty = self._couplings(vectors, vectors, products)
        mix = whitening(data + self.beta * penalty, 1e-8).T
        if len(mix):
            old = len(self)
            # Growing in place halves the peak of memory. It leaves earlier views invalid.
            self._store.resize((old + len(mix), *self._store.shape[1:]), refcheck=False)
            self.basis[old:], self.products[old:] = mix @ vectors, mix @ products
            rows = self._couplings(self.basis[old:], self.basis, self.products)
            self.data, self.penalty = map(bordered, (self.data, self.penalty), rows)
        return len(mix)

    def residuals(self, sources: Array, coefficients: Array, betas: Any) -> Array:
        """c − (F + βR)u for each row of `sources`, where u = `coefficients` · V."""
        residuals = sources - coefficients @ self.products
        penalty = self._equations.penalty_term(coefficients @ self.basis[:, : self._equations.size])
        residuals[:, : penalty.shape[1]] -= np.reshape(betas, (-1, 1)) * penalty
        return residuals

    def _restart(self, solutions: Array) -> None:
        unit = solutions / np.maximum(np.linalg.norm(solutions, axis=1, keepdims=True), 1e-300)
        _, sizes, directions = np.linalg.svd(unit, full_matrices=False)
        kept = directions[sizes > 1e-12 * sizes[0]][: self._capacity // 2]
        for part in np.array_split(self._store.reshape(len(self), -1), 64, axis=1):
            part[: len(kept)] = kept @ part
        self._store.resize((len(kept), *self._store.shape[1:]), refcheck=False)
        self.data, self.penalty = kept @ self.data @ kept.T, kept @ self.penalty @ kept.T
        self.restarts += 1

    def _couplings(self, vectors: Array, basis: Array, products: Array) -> tuple[Array, Array]:
        penalty = self._equations.penalty_term(vectors)
        data = self._equations.metric(vectors) @ products.T
        return data, penalty @ basis[:, : penalty.shape[1]].T


def solve_pencil(data: Array, penalty: Any, betas: Array, sources: Array) -> Array:
    """(`data` + β `penalty`)⁻¹ times each row of `sources`, as [β, source, unknown]."""
    try:
        if len(betas) <= _FACTORISATIONS:
            return np.array([_solve(data + beta * penalty, sources) for beta in betas])
        balance = np.trace(data) / (penalty.trace() or 1.0)
        shares, modes = linalg.eigh(data, data + balance * penalty, check_finite=False)
        values = shares + np.outer(betas / balance, np.maximum(1 - shares, 0))
        if values.min() < _SINGULAR:
            raise linalg.LinAlgError
        scaled = (sources @ modes) / values[:, None, :]
        return (scaled.reshape(-1, len(data)) @ modes.T).reshape(scaled.shape)
    except linalg.LinAlgError:
        raise InputError(
            f"with beta = {betas.min():g}, the data and the penalty leave some of the image "
            "undetermined; use a larger beta, or a support that holds only pixels the scan sees"
        ) from None


def _solve(matrix: Array, sources: Array) -> Array:
    """`matrix`⁻¹ times each row of `sources`. The matrix is overwritten."""
    if not np.all(np.diag(matrix) > 0):
        raise linalg.LinAlgError
    # With a diagonal of ones, the condition number does not depend on each pixel's sensitivity.
    scale = 1 / np.sqrt(np.diag(matrix))
    matrix *= scale
    matrix *= scale[:, None]
    norm = linalg.norm(matrix, 1, check_finite=False)
    factor = linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    # Rounding can leave every pivot of a singular matrix positive, so the pivots are no test.
    reciprocal_condition, _ = lapack.dpocon(factor[0], norm)
    if reciprocal_condition < _SINGULAR:
        raise linalg.LinAlgError
    return scale * linalg.cho_solve(factor, (scale * sources).T, check_finite=False).T


def bordered(matrix: Array, rows: Array) -> Array:
    """A symmetric matrix with new last `rows`."""
    return np.vstack([np.hstack([matrix, rows[:, : len(matrix)].T]), rows])
