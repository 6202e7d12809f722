"""Networked Weibull regression: each user's delays are Weibull, with a log scale and a log shape that scatter
around linear functions of the user's features.

How far they scatter decides how much a user's own delays count. It is fitted too, by the marginal likelihood.
"""

from typing import NamedTuple

import numpy as np

from gpu_graphmine.engine import Array, Engine
from gpu_graphmine.engine.intrinsics import F64, I64, F64Table, exp, f64, fabs, inline, kernel, log, sqrt

_MOST_ROUNDS, _SETTLED = 100, 1e-3
_LEAST_VARIANCE, _LEAST_WEIGHT = 1e-4, 1e-6
_NEWTON_STEPS, _LARGEST_EXPONENT = 60, 200.0
_POINTS = 5


class Regression(NamedTuple):
    """Each array has a column for the log scale and one for the log shape."""

    coefficients: Array
    variances: Array
    users: Array
    """The posterior means."""


class _Users(NamedTuple):
    indptr: I64
    log_delays: F64
    priors: F64Table
    precisions: F64
    modes: F64Table
    moments: F64Table
    """Two means, then two variances."""


def fit_weibull(engine: Engine, indptr: Array, log_delays: Array, design: Array, l1: float) -> Regression:
    """`design` has a row for each user: a 1, and standardized features. Every user has a delay."""
    xp, count = engine.xp, len(design)
    coefficients, variances = np.zeros((design.shape[1], 2)), np.array([max(log_delays.var() / 2, 0.1), 0.1])
    shape = np.pi / np.sqrt(6 * max(log_delays.var(), 0.01))
    coefficients[0] = log_delays.mean() + np.euler_gamma / shape, np.log(shape)
    data, modes = list(map(engine.asarray, (indptr, log_delays))), engine.asarray(design @ coefficients)
    points, weights = np.polynomial.hermite_e.hermegauss(_POINTS)
    rule = engine.asarray(np.stack([points, np.log(weights) + points**2 / 2]))
    means = np.zeros((count, 2))
    for _ in range(_MOST_ROUNDS):
        priors, before = design @ coefficients, means
        users = _Users(
            *data, engine.asarray(priors), engine.asarray(1 / variances), modes, xp.empty((count, 4))
        )  # type: ignore[call-arg]
        engine.launch(_posterior, count, users, rule, work=100 * len(log_delays))
        means, doubts = np.hsplit(engine.to_host(users.moments), 2)
        if np.sqrt(np.mean((means - before) ** 2)) < _SETTLED:
            break
        # How much each user's own delays have told, from 0 to 1. This makes the step Newton's, where EM would crawl.
        told = np.clip(1 - doubts / variances, _LEAST_WEIGHT, 1)
        for side in range(2):
            curvature, slope = told[:, side] / variances[side], (means - priors)[:, side] / variances[side]
            curvature = np.maximum(curvature, curvature.mean() / 10)
            step = _lasso_step(
                design.T @ (design * curvature[:, None]), design.T @ slope, coefficients[:, side], l1
            )
            coefficients[:, side] += step / max(1, np.sqrt(np.mean((design @ step) ** 2)) * (2 + 2 * side))
        scatter = (((means - priors) ** 2).sum(axis=0) + variances) / (told.sum(axis=0) + 1)
        variances = np.clip(
            scatter, np.maximum(variances / 2, _LEAST_VARIANCE), np.minimum(2 * variances, (100, 1))
        )
    return Regression(coefficients, variances, means)


def _lasso_step(gram: Array, slope: Array, start: Array, l1: float) -> Array:
    """Coordinate descent on a quadratic model. The intercept has no penalty."""
    step = np.zeros(len(start))
    for _ in range(200):
        before = step.copy()
        for at in np.flatnonzero(gram.diagonal() > 0):
            free = start[at] + step[at] + (slope[at] - gram[at] @ step) / gram[at, at]
            step[at] = np.sign(free) * max(abs(free) - l1 * (at > 0) / gram[at, at], 0) - start[at]
        if abs(step - before).max() < _SETTLED / 100:
            break
    return step


@inline
def _sums(users: _Users, user: int, scale: float, shape: float) -> tuple[float, float, float, float]:
    """With z = k (ln delay - scale): the sums of z, e^z, z e^z and z z e^z."""
    plain, first, second, third, k = 0.0, 0.0, 0.0, 0.0, exp(shape)
    for row in range(users.indptr[user], users.indptr[user + 1]):
        z = k * (users.log_delays[row] - scale)
        power = exp(min(z, _LARGEST_EXPONENT))
        plain, first, second, third = plain + z, first + power, second + z * power, third + z * z * power
    return plain, first, second, third


@inline
def _log_prior(users: _Users, user: int, scale: float, shape: float) -> float:
    off_scale, off_shape = scale - users.priors[user, 0], shape - users.priors[user, 1]
    return -(users.precisions[0] * off_scale * off_scale + users.precisions[1] * off_shape * off_shape) / 2.0


@inline
def _find_mode(users: _Users, user: int, count: float) -> tuple[float, float, float]:
    """Newton steps, halved while they overshoot. Returns a positive definite curvature: scale, mixed and shape."""
    scale, shape, best = users.modes[user, 0], users.modes[user, 1], -1e300
    step_scale, step_shape, by_scale, mixed, by_shape = 0.0, 0.0, 1.0, 0.0, 1.0
    for _ in range(_NEWTON_STEPS):
        plain, first, second, third = _sums(users, user, scale + step_scale, shape + step_shape)
        value = (
            count * (shape + step_shape)
            + plain
            - first
            + _log_prior(users, user, scale + step_scale, shape + step_shape)
        )
        if value < best:
            step_scale, step_shape = step_scale / 2.0, step_shape / 2.0
        else:
            scale, shape, best = scale + step_scale, shape + step_shape, value
            k = exp(shape)
            rise_scale = k * (first - count) - users.precisions[0] * (scale - users.priors[user, 0])
            rise_shape = count + plain - second - users.precisions[1] * (shape - users.priors[user, 1])
            by_scale, mixed = k * k * first + users.precisions[0], -k * second
            by_shape = third + count + users.precisions[1]
            determinant = max(by_scale * by_shape - mixed * mixed, 1e-9 * by_scale * by_shape)
            step_scale = (by_shape * rise_scale - mixed * rise_shape) / determinant
            step_shape = max(min((by_scale * rise_shape - mixed * rise_scale) / determinant, 1.0), -1.0)
        if fabs(step_scale) + fabs(step_shape) < 1e-3:
            break
    users.modes[user, 0], users.modes[user, 1] = scale, shape
    return by_scale, mixed, by_shape


@kernel
def _posterior(user: int, users: _Users, rule: F64Table) -> None:
    """Gauss-Hermite quadrature around the mode. One pass over the delays serves all scales for one shape."""
    count = f64(users.indptr[user + 1] - users.indptr[user])
    by_scale, mixed, by_shape = _find_mode(users, user, count)
    scale, shape = users.modes[user, 0], users.modes[user, 1]
    plain, first, _second, _third = _sums(users, user, scale, shape)
    peak = count * shape + plain - first + _log_prior(users, user, scale, shape)
    width = 1.0 / sqrt(max(by_shape - mixed * mixed / by_scale, users.precisions[1]))
    mass, sum_scale, sum_shape, square_scale, square_shape = 1e-300, 0.0, 0.0, 0.0, 0.0
    for outer in range(rule.shape[1]):
        up = width * rule[0, outer]
        plain, first, _second, _third = _sums(users, user, scale, shape + up)
        for inner in range(rule.shape[1]):
            right = rule[0, inner] / sqrt(by_scale) - up * mixed / by_scale
            shift = -exp(shape + up) * right
            value = (
                count * (shape + up + shift)
                + plain
                - exp(min(log(first + 1e-300) + shift, _LARGEST_EXPONENT))
            )
            value += (
                _log_prior(users, user, scale + right, shape + up) - peak + rule[1, outer] + rule[1, inner]
            )
            weight = exp(min(value, _LARGEST_EXPONENT))
            mass, sum_scale, sum_shape = mass + weight, sum_scale + weight * right, sum_shape + weight * up
            square_scale, square_shape = (
                square_scale + weight * right * right,
                square_shape + weight * up * up,
            )
    sum_scale, sum_shape = sum_scale / mass, sum_shape / mass
    users.moments[user, 0], users.moments[user, 1] = scale + sum_scale, shape + sum_shape
    users.moments[user, 2] = square_scale / mass - sum_scale * sum_scale
    users.moments[user, 3] = square_shape / mass - sum_shape * sum_shape
