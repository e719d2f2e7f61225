"""EM for a mixture, row by row and straight from the formulas."""

import numpy as np
from scipy.special import gammaln, logsumexp
from scipy.stats import multivariate_normal


def as_matrices(covariances):
    return covariances if covariances.ndim == 3 else np.array([np.diag(c) for c in covariances])


def log_joint(model, numbers, items, blur):
    """By row and cluster. `items` is a list of each row's."""
    scores = np.zeros((len(numbers), len(model.log_shares))) + model.log_shares
    for c, covariance in enumerate(as_matrices(model.covariances)):
        costs = blur * np.diag(np.linalg.inv(covariance)) / 2
        for row, x in enumerate(numbers):
            scores[row, c] += model.log_chances[items[row], c].sum()
            if (seen := ~np.isnan(x)).any():
                normal = multivariate_normal(model.means[c, seen], covariance[np.ix_(seen, seen)])
                scores[row, c] += normal.logpdf(x[seen]) - costs[seen].sum()
    return scores


def step(model, numbers, items, weights, column_of, covariance, prior):
    """The log-likelihood, the probabilities, and the next shares, means, covariances, chances."""
    scores = log_joint(model, numbers, items, prior.blur)
    densities = logsumexp(scores, axis=1)
    probabilities = np.exp(scores - densities[:, None])
    masses = probabilities * weights[:, None]
    sizes, (k, d) = masses.sum(axis=0), model.means.shape
    means, scatters = np.zeros((k, d)), np.zeros((k, d, d))
    for c, old in enumerate(as_matrices(model.covariances)):
        filled = numbers.copy()
        for x, mass in zip(filled, masses[:, c], strict=True):
            gap, seen = np.isnan(x), ~np.isnan(x)
            slopes = old[np.ix_(gap, seen)] @ np.linalg.inv(old[np.ix_(seen, seen)])
            x[gap] = model.means[c, gap] + slopes @ (x - model.means[c])[seen]
            doubt = old[np.ix_(gap, gap)] - slopes @ old[np.ix_(seen, gap)]
            scatters[c][np.ix_(gap, gap)] += mass * doubt
            scatters[c] += mass * np.diag(prior.blur * seen)
        means[c] = masses[:, c] @ filled / sizes[c]
        scatters[c] += (masses[:, c] * (filled - means[c]).T) @ (filled - means[c])
    scatters += prior.rows * as_matrices(prior.covariance[None]) if prior.rows and d else 0
    rows = (sizes + prior.rows)[:, None, None]
    spreads = scatters / rows
    if covariance == "tied":
        spreads[:] = scatters.sum(axis=0) / rows.sum()
    if covariance in ("diagonal", "spherical"):
        spreads = np.array([np.diag(spread) for spread in spreads])
    if covariance == "spherical" and d:
        spreads[:] = spreads.mean(axis=1, keepdims=True)
    counts = np.zeros((len(column_of), k)) + prior.pseudo_counts[:, None]
    for own, mass in zip(items, masses, strict=True):
        counts[own] += mass
    chances = counts / ((column_of[:, None] == column_of) @ counts)
    shares = (sizes + prior.pseudo_size) / (sizes + prior.pseudo_size).sum()
    return weights @ densities, probabilities, (shares, means, spreads, chances)


def typical_covariance(numbers, weights, labels, rounding):
    """The prior's covariance and blur, for a partition of rows without gaps."""
    members = [labels == c for c in np.unique(labels)]
    sizes = np.array([weights[own].sum() for own in members])
    within = np.array([np.cov(numbers[own].T, aweights=weights[own], ddof=0) for own in members])
    pooled = np.average(within, axis=0, weights=sizes)
    variances = np.einsum("cii->ci", within)
    medians = [
        min(v for v in own if 2 * sizes[own <= v].sum() >= sizes.sum()) for own in variances.T
    ]
    kept = np.minimum(np.diag(pooled), 3 * np.array(medians))
    correlations = pooled / np.sqrt(np.outer(np.diag(pooled), np.diag(pooled)))
    usual = min(0.01, 0.05 * kept.mean())
    blur = np.maximum(np.clip(0.05 * kept, usual / 16, usual), rounding)
    halved = (correlations + np.eye(len(kept))) / 2
    return halved * np.sqrt(np.outer(kept, kept)) + np.diag(blur), blur


def log_prior(model, prior):
    """But for a constant."""
    total = prior.pseudo_size * model.log_shares.sum()
    total += (prior.pseudo_counts @ model.log_chances).sum()
    for covariance in as_matrices(model.covariances) if prior.rows and model.means.size else ():
        misfit = np.trace(np.linalg.solve(covariance, as_matrices(prior.covariance[None])[0]))
        total -= prior.rows / 2 * (np.linalg.slogdet(covariance)[1] + misfit)
    return total


def evidence(counts, frequencies, strength):
    """The Dirichlet-multinomial log-likelihood of one column's counts, by item and cluster."""
    alphas = strength * frequencies[:, None]
    of_totals = gammaln(strength) - gammaln(strength + counts.sum(axis=0))
    return of_totals.sum() + (gammaln(alphas + counts) - gammaln(alphas)).sum()
