"""Kernels that grow survival trees on binned features, and drop patients down them.

Features are `codes`, features × patients: the bin of each value. A split is chosen by the log-rank statistic in the
form (O − E)² (1/E_left + 1/E_right) (Peto and Pike 1973, Biometrics 29:579). O and E are sums over patients, so one
histogram gives the statistic of every cut.
"""

from typing import NamedTuple

import numpy as np

from core.stats.arrays import Bools, Floats, Ints, Numbers, kernel

LEAF = -1
MAX_PATIENTS = 2**20 - 1  # so that a histogram's three sums fit one integer


class Limits(NamedTuple):
    n_bins: int
    n_tried: int
    min_leaf: int
    min_split: int
    max_depth: int
    bootstrap: bool


class Grove(NamedTuple):
    """A few trees in flat arrays. The nodes of tree `t` run from `roots[t]` to `roots[t + 1]`."""

    roots: Ints
    feature: Numbers
    cut: Numbers  # the highest bin that goes left
    left: Numbers  # the right child follows the left
    depth: Numbers
    risk: Floats  # a leaf's cumulative hazard, summed over the event times
    steps: Numbers  # nodes × 2: where a leaf's events start and stop in the next two arrays
    step_slot: Numbers
    step_hazard: Floats
    in_bag: Bools  # trees × patients


@kernel
def bin_values(values: Floats, edges: Floats) -> Numbers:
    """Codes of `values`, patients × features: how many of a feature's `edges` lie below each."""
    n, n_features = values.shape
    codes = np.empty((n_features, n), np.uint8)
    for first in range(0, n_features, 16):  # a block of edges stays in cache
        for i in range(n):
            for j in range(first, min(first + 16, n_features)):
                value, below = values[i, j], 0
                for k in range(edges.shape[1]):
                    below += edges[j, k] < value
                codes[j, i] = below
    return codes


@kernel
def _hazards(members: Numbers, weight: Ints, slot: Ints, event: Bools, hazard: Floats) -> int:
    """Write each Nelson-Aalen step at the last member of its time, and 0 elsewhere; return the number of events."""
    at_risk = n_tied = n_events = 0
    for k in range(len(members)):
        i = members[k]
        at_risk += weight[i]
        n_tied += weight[i] * event[i]
        hazard[k] = 0.0
        if k + 1 == len(members) or slot[members[k + 1]] != slot[i]:
            hazard[k] = n_tied / at_risk
            n_events += n_tied
            n_tied = 0
    return n_events


@kernel
def _pack(members: Numbers, weight: Ints, event: Bools, hazard: Floats, scale: float, bits: int, packed: Ints) -> int:
    """Put each member's expected events (times `scale`), observed events and a count of 1 in one integer."""
    cumulative, total = 0.0, 0
    for k in range(len(members) - 1, -1, -1):
        i = members[k]
        cumulative += hazard[k]
        packed[k] = (int(weight[i] * cumulative * scale + 0.5) << 2 * bits) | (weight[i] * event[i] << bits) | 1
        total += packed[k]
    return total


@kernel
def _best_cut(histogram: Ints, total: int, scale: float, bits: int, min_leaf: int, best: float) -> tuple[float, int]:
    """The statistic and bin of the cut that beats `best`, or a bin of −1. Equal cuts give the middle one."""
    mask = (1 << bits) - 1
    most, all_expected = (total & mask) - min_leaf, float(total >> 2 * bits)
    sums, cut, chosen = 0, -1, 0
    for code in range(len(histogram) - 1):
        sums += histogram[code]
        expected = float(sums >> 2 * bits)
        excess, variance = ((sums >> bits) & mask) * scale - expected, expected * (all_expected - expected)
        n_left = sums & mask
        if (excess * excess > best * variance) & (n_left >= min_leaf) & (n_left <= most) & (variance > 0):
            best, cut, chosen = excess * excess / variance, code, sums
    if chosen:
        while histogram[cut] == 0:
            cut -= 1
        following = cut + 1
        while histogram[following] == 0:
            following += 1
        cut = (cut + following - 1) // 2
    return best, cut


@kernel
def _partition(members: Numbers, codes: Numbers, cut: int, spare: Numbers) -> int:
    """Move the members that go left to the front, both sides keeping their order; return how many they are."""
    n_left = n_right = 0
    for k in range(len(members)):
        i = members[k]
        members[n_left] = spare[n_right] = i
        goes_left = codes[i] <= cut
        n_left += goes_left
        n_right += 1 - goes_left
    for k in range(n_right):
        members[n_left + k] = spare[k]
    return n_left


@kernel
def grow(
    codes: Numbers, slot: Ints, event: Bools, n_later: Floats, n_trees: int, limits: Limits, random: np.random.Generator
) -> Grove:
    """Patients come longest follow-up first. `slot` numbers the times; `n_later` counts event times from a slot."""
    n_features, n = codes.shape
    bits = int(np.log2(n)) + 1
    room = n_trees * (2 * (n // limits.min_leaf) + 1)
    feature, left, depth = np.empty(room, np.int32), np.zeros(room, np.int32), np.zeros(room, np.int32)
    cut, risk, spans = np.zeros(room, np.uint8), np.zeros(room), np.empty((room, 2), np.int32)
    step_slot, step_hazard = np.empty(n_trees * event.sum(), np.int32), np.empty(n_trees * event.sum())
    roots, in_bag = np.zeros(n_trees + 1, np.int64), np.empty((n_trees, n), np.bool_)
    patients, spare, weight = np.empty(n, np.uint32), np.empty(n, np.uint32), np.ones(n, np.int64)
    hazard, packed, histogram = np.empty(n), np.empty(n, np.int64), np.empty(limits.n_bins, np.int64)
    deck, n_steps = np.arange(n_features), 0
    for tree in range(n_trees):
        if limits.bootstrap:
            weight[:] = 0
            for _ in range(n):
                weight[int(random.random() * n)] += 1
        n_drawn = 0
        for i in range(n):
            in_bag[tree, i], patients[n_drawn] = weight[i] > 0, i
            n_drawn += weight[i] > 0
        node, n_nodes = roots[tree], roots[tree] + 1
        spans[node, 0], spans[node, 1] = 0, n_drawn  # a node's patients, until it is a leaf and names its steps
        while node < n_nodes:
            start, stop = spans[node, 0], spans[node, 1]
            members = patients[start:stop]
            n_events = _hazards(members, weight, slot, event, hazard)
            feature[node] = LEAF
            if n_events and len(members) >= limits.min_split and depth[node] < limits.max_depth:
                scale = float((1 << (62 - 2 * bits)) // n_events)
                total = _pack(members, weight, event, hazard, scale, bits, packed)
                best, any_varies = 0.0, False
                for draw in range(n_features):
                    if draw >= limits.n_tried and any_varies:
                        break
                    other = draw + int(random.random() * (n_features - draw))
                    deck[draw], deck[other] = deck[other], deck[draw]
                    row = codes[deck[draw]]
                    histogram[:] = 0
                    for k in range(len(members)):
                        histogram[row[members[k]]] += packed[k]
                    if histogram[row[members[0]]] != total:
                        any_varies = True
                        best, code = _best_cut(histogram, total, scale, bits, limits.min_leaf, best)
                        if code >= 0:
                            feature[node], cut[node] = deck[draw], code
            if feature[node] == LEAF:
                spans[node, 0] = n_steps
                for k in range(len(members) - 1, -1, -1):
                    if hazard[k] > 0:
                        step_slot[n_steps], step_hazard[n_steps] = slot[members[k]], hazard[k]
                        risk[node] += hazard[k] * n_later[slot[members[k]]]
                        n_steps += 1
                spans[node, 1] = n_steps
            else:
                middle = start + _partition(members, codes[feature[node]], cut[node], spare)
                left[node] = n_nodes
                spans[n_nodes, 0], spans[n_nodes, 1] = start, middle
                spans[n_nodes + 1, 0], spans[n_nodes + 1, 1] = middle, stop
                depth[n_nodes] = depth[n_nodes + 1] = depth[node] + 1
                n_nodes += 2
            node += 1
        roots[tree + 1] = n_nodes
    used = roots[n_trees]
    return Grove(
        roots,
        feature[:used].copy(),
        cut[:used].copy(),
        left[:used].copy(),
        depth[:used].copy(),
        risk[:used].copy(),
        spans[:used].copy(),
        step_slot[:n_steps].copy(),
        step_hazard[:n_steps].copy(),
        in_bag,
    )


@kernel
def find_leaves(grove: Grove, codes: Numbers) -> Numbers:
    """The leaf of each patient in each tree, trees × patients."""
    feature, cut, left = grove.feature, grove.cut, grove.left
    leaves = np.empty((len(grove.roots) - 1, codes.shape[1]), np.int32)
    for tree in range(len(leaves)):
        for i in range(codes.shape[1]):
            node = grove.roots[tree]
            while feature[node] != LEAF:
                node = left[node] + (codes[feature[node], i] > cut[node])
            leaves[tree, i] = node
    return leaves


@kernel
def add_steps(grove: Grove, leaves: Numbers, of_survival: bool, sums: Floats) -> None:
    """Add to `sums`, patients × times, the rises of the leaves' cumulative hazard or the falls of their survival."""
    steps, step_slot, step_hazard = grove.steps, grove.step_slot, grove.step_hazard
    for i in range(leaves.shape[1]):
        for tree in range(len(leaves)):
            remaining = 1.0
            for step in range(steps[leaves[tree, i], 0], steps[leaves[tree, i], 1]):
                change = remaining * step_hazard[step]
                sums[i, step_slot[step]] += change
                remaining -= change * of_survival


@kernel
def add_permuted(grove: Grove, codes: Numbers, group: Ints, random: np.random.Generator, changes: Floats) -> None:
    """Add to `changes`, groups × patients, how out-of-bag risks move when a group of features is permuted.

    `group` gives each feature's, or −1. Only the groups on a patient's path can change the leaf.
    """
    feature, cut, left = grove.feature, grove.cut, grove.left
    leaves, last_seen, visit = find_leaves(grove, codes), np.zeros(len(changes), np.int64), 0
    for tree in range(len(leaves)):
        patients = np.flatnonzero(~grove.in_bag[tree])
        donors = patients[np.argsort(random.random(len(patients)))]
        for k in range(len(patients)):
            i, node = patients[k], grove.roots[tree]
            visit += 1
            while feature[node] != LEAF:
                permuted = group[feature[node]]
                if permuted >= 0 and last_seen[permuted] != visit:
                    last_seen[permuted], end = visit, node
                    while feature[end] != LEAF:
                        source = donors[k] if group[feature[end]] == permuted else i
                        end = left[end] + (codes[feature[end], source] > cut[end])
                    changes[permuted, i] += grove.risk[end] - grove.risk[leaves[tree, i]]
                node = left[node] + (codes[feature[node], i] > cut[node])
