"""Replays CURE's merges on plain lists of rows and representatives."""

import numpy as np


class Replay:
    """Means are kept as a row plus an offset, as in the library, so that ties round alike."""

    def __init__(self, X, n_representatives, shrink):
        self.X, self.most, self.shrink = np.asarray(X, float), n_representatives, shrink
        self.members = {row: [row] for row in range(len(X))}
        self.scattered = {row: [row] for row in range(len(X))}
        self.means = {row: (row, np.zeros(self.X.shape[1])) for row in range(len(X))}
        self.next_number = len(X)

    def representatives(self, cluster):
        rows = self.X[self.scattered[cluster]]
        return rows + self.shrink * (self.X[self.members[cluster]].mean(axis=0) - rows)

    def check_and_merge(self, merge, among=None):
        """The merge must be of the closest pair among the clusters whose first row is listed."""
        a, b, height, size = int(merge[0]), int(merge[1]), merge[2], merge[3]
        numbers = [c for c, rows in self.members.items() if among is None or rows[0] in among]
        parts = [self.representatives(cluster) for cluster in numbers]
        owners, points = np.repeat(numbers, [len(part) for part in parts]), np.concatenate(parts)
        gaps = np.linalg.norm(points[:, None] - points, axis=2)
        least = gaps[owners[:, None] != owners].min()
        assert abs(gaps[owners == a][:, owners == b].min() - least) < 1e-10
        assert abs(height - least) < 1e-10
        self.merge(a, b)
        assert size == len(self.members[self.next_number - 1])

    def merge(self, a, b):
        a, b = sorted([a, b], key=lambda c: (-len(self.members[c]), self.means[c][0]))
        (anchor, offset), (other, other_offset) = self.means[a], self.means[b]
        share = len(self.members[b]) / (len(self.members[a]) + len(self.members[b]))
        offset = offset + share * ((self.X[other] - self.X[anchor]) + (other_offset - offset))
        rows = np.sort(self.scattered[a] + self.scattered[b])
        gaps = (((self.X[anchor] - self.X[rows]) + offset) ** 2).sum(axis=1)
        chosen = []
        while len(chosen) < self.most and (not chosen or gaps.max() > 0):
            chosen.append(int(rows[gaps.argmax()]))
            to_chosen = ((self.X[rows] - self.X[chosen[-1]]) ** 2).sum(axis=1)
            gaps = to_chosen if len(chosen) == 1 else np.minimum(gaps, to_chosen)
        self.members[self.next_number] = self.members.pop(a) + self.members.pop(b)
        self.scattered[self.next_number], self.means[self.next_number] = chosen, (anchor, offset)
        self.next_number += 1

    def drop(self, outliers, largest):
        """Drop the clusters of up to `largest` rows that consist of these outliers."""
        for cluster, rows in list(self.members.items()):
            if len(rows) <= largest and outliers.issuperset(rows):
                del self.members[cluster]
