"""Least-squares classifiers for all folds in one solve, and their calibration."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

Operator = Callable[[np.ndarray], np.ndarray]

_TOLERANCE = 0.01
_MAX_ROUNDS = 100
# Calibration is pulled toward the usual sharpness and no offsets, or a few labels would give wild values.
_PULL = 4
_USUAL_SHARPNESS = 5.0
_BALANCE = 0.5


def balanced_weights(y: np.ndarray, included: np.ndarray) -> np.ndarray:
    """Row weights with a mean of 1 over the included rows, and the same total for each label."""
    counts = np.bincount(y, weights=included)
    return included * included.sum() / max((counts > 0).sum(), 1) / np.maximum(counts, 1)[y]


def solve_ridge(
    kernel: Operator,
    targets: np.ndarray,
    row_weights: np.ndarray,
    penalty: float,
    progress: Callable[[float], None],
) -> np.ndarray:
    """Dual coefficients for targets (rows, problems, classes) that add up to 0 over the classes.

    Preconditioned conjugate gradients. All problems advance together, so one pass over the data serves
    every fold and label. The targets of a row with weight 0 in a problem have no effect on it.
    """
    n_rows, n_problems, n_classes = targets.shape
    # The solutions add up to 0 too, so the last class follows from the others.
    root = np.repeat(np.sqrt(row_weights), n_classes - 1, axis=1).astype(np.float32)
    residual = root * targets[..., :-1].reshape(n_rows, -1).astype(np.float32)
    precondition = _preconditioner(kernel, root, n_classes - 1, penalty)
    solution, direction = np.zeros_like(residual), np.zeros_like(residual)
    goal, previous = _dots(residual, residual) * _TOLERANCE**2, np.ones(root.shape[1], np.float32)
    for done in range(_MAX_ROUNDS):
        # A problem that is solved stands still, so that it doesn't depend on when the others finish.
        unsolved = _dots(residual, residual) > goal
        if not unsolved.any():
            break
        progress(1 - 0.9**done)  # Some twenty rounds are usual.
        smoothed = precondition(residual)
        error = unsolved * _dots(residual, smoothed)
        direction = smoothed + error / (previous + 1e-30) * direction
        image = root * kernel(root * direction) + penalty * direction
        step, previous = error / (_dots(direction, image) + 1e-30), error
        solution += step * direction
        residual -= step * image
    solution = (root * solution).reshape(n_rows, n_problems, -1)
    return np.concatenate([solution, -solution.sum(axis=2, keepdims=True)], axis=2)


def _preconditioner(kernel: Operator, root: np.ndarray, repeats: int, penalty: float) -> Operator:
    """Solves each problem for a low-rank (Nyström) sketch of the kernel, which halves the rounds needed."""
    rank = min(max(len(root) // 1000, 32), 96)
    probes = np.random.default_rng(0).standard_normal((len(root), rank), np.float32)
    images = kernel(probes).astype(float)
    values, vectors = np.linalg.eigh(probes.T @ images)
    sound = values > 1e-6 * values[-1]  # The rest is rounding.
    factor = (images @ (vectors[:, sound] / np.sqrt(values[sound]))).astype(np.float32)
    # What the sketch misses is about as large as the least that it holds.
    floor = (penalty + np.linalg.eigvalsh(factor.T @ factor)[0]) * np.eye(sound.sum())
    weighted = (factor * column[:, None] for column in root.T[::repeats])
    inverses = np.linalg.inv([each.T @ each + floor for each in weighted])
    inverses = inverses.astype(np.float32).repeat(repeats, 0)

    def solve(values: np.ndarray) -> np.ndarray:
        sketched = factor.T @ (root * values)
        return values - root * (factor @ np.einsum("cij,jc->ic", inverses, sketched))

    return solve


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("rc,rc->c", first, second)


def calibrate(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The sharpness and offsets that make `softmax(sharpness * scores + offsets)` fit held-out labels."""
    truth = np.eye(scores.shape[1])[y]
    weights = balanced_weights(y, np.ones(len(y)))[:, None] ** _BALANCE
    weights /= weights.mean()
    start = np.append(np.log(_USUAL_SHARPNESS), np.zeros(scores.shape[1]))

    def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
        """`values` are the logarithm of the sharpness, and then the offsets."""
        sharpened, drift = np.exp(values[0]) * scores, values - start
        logs = log_softmax(sharpened + values[1:], axis=1)
        errors = weights * (np.exp(logs) - truth)
        gradient = np.append((errors * sharpened).sum(), errors.sum(axis=0))
        return _PULL / 2 * drift @ drift - (weights * truth * logs).sum(), gradient + _PULL * drift

    values = minimize(loss_and_gradient, start, jac=True).x
    return float(np.exp(values[0])), values[1:]
