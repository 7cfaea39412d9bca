"""The groupings of genes that a motif may explain: coexpression clusters, and bins of tumour against normal."""

import numpy as np
from threadpoolctl import threadpool_limits

from core.stats.arrays import Floats, Ints
from core.stats.parallel import one_blas_thread

N_COMPONENTS = 50
GENES_PER_CLUSTER = {"coarse": (3000, 5), "fine": (500, 10)}
MIN_NORMALS, N_BINS = 10, 10


def n_clusters(n_genes: int, profile: str) -> int:
    """The paper's multiples of five, with a floor for small transcriptomes."""
    size, least = GENES_PER_CLUSTER[profile]
    return max(least, 5 * round(-(-n_genes // size) / 5))


def coexpression_clusters(z: Floats) -> dict[str, Ints]:
    """k-means on the directions of genes × patients z-scores, so by correlation. The largest cluster is 0."""
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    found = {}
    with one_blas_thread, threadpool_limits(1, "openmp"):  # sums would otherwise depend on the number of threads
        left, scales, _ = randomized_svd(z, min(N_COMPONENTS, *z.shape), n_iter=3, random_state=0)
        places = left * scales
        places /= np.maximum(np.linalg.norm(places, axis=1, keepdims=True), 1e-12)
        for profile in GENES_PER_CLUSTER:
            labels = KMeans(n_clusters(len(z), profile), n_init=3, random_state=0).fit_predict(places)
            found[profile] = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    return found


def ratio_bins(log_ratios: Floats) -> Ints:
    """Equally filled, from the most lowered in tumours. Ties share a bin."""
    return np.searchsorted(np.quantile(log_ratios, np.arange(1, N_BINS) / N_BINS), log_ratios)
