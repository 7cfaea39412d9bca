"""One-ended gene set enrichment (Subramanian et al. 2005), as fgsea with `scoreType = "pos"`."""

import numpy as np
import pandas as pd

from core.methods.set_index import SetIndex
from core.stats.arrays import Floats, Ints, kernel
from core.stats.parallel import chunks, parallel_map

N_RANDOM_SETS = 2000
SEED = 2005


def enrichment(statistic: Floats, sets: SetIndex, *, n_random: int = N_RANDOM_SETS) -> pd.DataFrame:
    """Do a set's genes gather among those with the largest, non-negative `statistic`? A row a set."""
    ranking = np.argsort(-statistic, kind="stable")
    ranked, rank_of = statistic[ranking], np.argsort(ranking)
    walks = [_walk(np.sort(rank_of[sets[number]]), ranked) for number in range(len(sets))]
    scores = np.array([score for score, _ in walks])

    sizes, slots = np.unique(sets.sizes, return_inverse=True)

    def random_scores(draws: slice) -> Floats:
        shuffles = [np.random.default_rng([SEED, draw]).permutation(len(ranked)) for draw in range(n_random)[draws]]
        return np.stack([_growing_walks(shuffle, sizes, ranked) for shuffle in shuffles])

    null = np.sort(np.concatenate(parallel_map(random_scores, chunks(n_random, 50))).T, axis=1)
    n_lower = np.array([np.searchsorted(null[slot], score - 1e-12) for slot, score in zip(slots, scores, strict=True)])
    return pd.DataFrame(
        {
            "gsea_es": scores,
            "gsea_nes": scores / null.mean(axis=1)[slots],
            "gsea_p": (n_random - n_lower + 1) / (n_random + 1),
            "leading_edge_genes": [n_leading for _, n_leading in walks],
        }
    )


@kernel
def _walk(ranks: Ints, ranked: Floats) -> tuple[float, int]:
    """The walk's peak, and how many members come up to it, for a set's rising ranks."""
    total = 0.0
    for i in range(len(ranks)):
        total += ranked[np.uint64(ranks[i])]
    rise, fall = 1 / max(total, 1e-300), 1 / max(len(ranked) - len(ranks), 1)
    climbed, peak, n_leading = 0.0, 0.0, 0
    for i in range(len(ranks)):
        climbed += ranked[np.uint64(ranks[i])]
        height = climbed * rise - (ranks[i] - i) * fall
        if height > peak:
            peak, n_leading = height, i + 1
    return peak, n_leading


@kernel
def _growing_walks(shuffle: Ints, sizes: Ints, ranked: Floats) -> Floats:
    """Scores of the first `size` genes of one shuffle, for rising sizes."""
    ranks, scores = np.empty(sizes[-1], np.int64), np.empty(len(sizes))
    n_held = 0
    for slot in range(len(sizes)):
        while n_held < sizes[slot]:
            i = n_held
            while i > 0 and ranks[i - 1] > shuffle[n_held]:
                ranks[i] = ranks[i - 1]
                i -= 1
            ranks[i] = shuffle[n_held]
            n_held += 1
        scores[slot] = _walk(ranks[:n_held], ranked)[0]
    return scores
