"""The three ways to group rows. Each gives centres, and a row belongs to the nearest."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering, KMeans, kmeans_plusplus

from loadvane_models.forecast.options import Clustering
from loadvane_models.forecast.windows import Floats, Rows

_SAMPLE = 2000  # hierarchical clustering is quadratic, and the others gain nothing from more
_MEDIAN_ROUNDS = 30


def find_centres(
    method: Clustering, table: Floats, weight: Floats, count: int, random: np.random.Generator
) -> Floats:
    """At most `count` centres: fewer if the rows are not that varied."""
    sample = table[random.choice(len(table), _SAMPLE, p=weight / weight.sum())]
    count = min(count, len(np.unique(sample, axis=0)))
    seed = int(random.integers(2**31))
    if count == 1:
        return np.asarray(sample.mean(axis=0, keepdims=True))
    if method == "kmeans":
        return np.asarray(KMeans(count, n_init=3, random_state=seed).fit(sample).cluster_centers_)
    if method == "hierarchical":
        # Ward's linkage merges, bottom-up, by squared Euclidean distance.
        labels = AgglomerativeClustering(count, linkage="ward").fit_predict(sample)
        return np.array([sample[labels == label].mean(axis=0) for label in range(count)])
    centres: Floats = kmeans_plusplus(sample, count, random_state=seed)[0]
    for _ in range(_MEDIAN_ROUNDS):
        labels = nearest(method, sample, centres)
        moved = np.array([np.median(sample[labels == label], axis=0) for label in np.unique(labels)])
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres


def nearest(method: Clustering, table: Floats, centres: Floats) -> Rows:
    distances = cdist(table, centres, "cityblock" if method == "kmedians" else "sqeuclidean")
    return np.asarray(distances.argmin(axis=1))
