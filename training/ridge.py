"""Least-squares classifiers for all folds in one solve, and their calibration."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from training.text.features import Features

_TOLERANCE = 0.01
_MAX_ROUNDS = 100
_USUAL_SHARPNESS = 5.0
_BALANCE = 0.5


def balanced_weights(y: np.ndarray, included: np.ndarray) -> np.ndarray:
    """Row weights with a mean of 1 over the included rows, and the same total for each label."""
    counts = np.bincount(y, weights=included)
    return included * included.sum() / max((counts > 0).sum(), 1) / np.maximum(counts, 1)[y]


def solve_ridge(
    features: Features, targets: np.ndarray, row_weights: np.ndarray, penalty: float
) -> np.ndarray:
    """Weights (features, problems, classes) for targets (rows, problems, classes).

    Conjugate gradients on the dual. All problems advance together, so a pass over the sparse matrix serves
    every fold and label. A row with weight 0 in a problem has no effect on it.
    """
    n_rows, n_problems, n_classes = targets.shape
    root = np.repeat(np.sqrt(row_weights), n_classes, axis=1).astype(np.float32)
    residual = root * targets.reshape(n_rows, -1).astype(np.float32)
    solution, direction = np.zeros_like(residual), residual.copy()
    error = np.square(residual).sum(axis=0)
    goal = error * _TOLERANCE**2
    for _ in range(_MAX_ROUNDS):
        if (error <= goal).all():
            break
        image = root * features.times(features.transposed_times(root * direction)) + penalty * direction
        # A problem that is solved stands still, so that it doesn't depend on when the others finish.
        step = (error > goal) * error / ((direction * image).sum(axis=0) + 1e-30)
        solution += step * direction
        residual -= step * image
        previous, error = error, np.square(residual).sum(axis=0)
        direction = residual + (error > goal) * error / (previous + 1e-30) * direction
    return features.transposed_times(root * solution).reshape(-1, n_problems, n_classes)


def calibrate(scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The sharpness and offsets that make `softmax(sharpness * scores + offsets)` fit held-out labels."""
    n_classes = scores.shape[1]
    truth = np.eye(n_classes)[y]
    weights = balanced_weights(y, np.ones(len(y))) ** _BALANCE
    weights /= weights.mean()
    start = np.append(np.log(_USUAL_SHARPNESS), np.zeros(n_classes))

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        sharpness, drift = np.exp(values[0]), values - start
        logs = log_softmax(sharpness * scores + values[1:], axis=1)
        slope = weights[:, None] * (np.exp(logs) - truth)
        gradient = np.append(sharpness * (slope * scores).sum(), slope.sum(axis=0))
        # The pull toward the start keeps a handful of labels from giving wild values.
        return -(weights @ (logs * truth).sum(axis=1)) + 2 * drift @ drift, gradient + 4 * drift

    best = minimize(loss, start, jac=True, method="L-BFGS-B").x
    return float(np.exp(best[0])), best[1:]
