"""Patient rule induction (Friedman and Fisher 1999): peel a box down to a chosen size, and paste back what helps."""

from itertools import accumulate

import numpy as np

from oncosieve.data.arrays import Floats, Ints, Mask


class BoxSearch:
    """A box's risk is the sum of its residuals over that of its curvatures: its mean excess over the null model.

    Faces are the features and then their negatives. A box holds what is above its limit on every face.
    """

    def __init__(
        self, values: Floats, residuals: Floats, curvatures: Floats, weights: Floats, share: float, peel: float
    ) -> None:
        self._faces, self._features, self._peel = np.vstack([values, -values]), len(values), peel
        self._orders = np.argsort(self._faces, axis=1, kind="stable")
        self._parts = np.array([residuals, np.maximum(curvatures, 1e-9 * weights), weights])
        self._share, self._least = share, share * weights.sum() - 1e-9

    def boxes(self, most: int) -> list[Floats]:
        """The limits of boxes on at most 0, 1, ... `most` features.

        Each drops the last one's least useful features. Thin peels can follow noise, so it competes with the box that
        takes only as many peels as it may have features.
        """
        everything, boxes = np.arange(self._features), []
        box = self._peeled(everything, self._peel)
        for size in range(most, 0, -1):
            if len(features := self._used(box)) > size:
                risks = [self._risk(self._inside(box, self._faces_of(each))) for each in features[:, None]]
                box = self._peeled(np.sort(features[np.argsort(risks, kind="stable")[:size]]), self._peel)
            bold = self._peeled(everything, max(1 - self._share ** (1 / size), self._peel), size)
            boxes.append(self._riskier(box, bold))
        return list(accumulate(boxes[::-1], self._riskier, initial=np.full(len(box), -np.inf)))

    def _riskier(self, one: Floats, other: Floats) -> Floats:
        return max(one, other, key=lambda box: self._risk(self._inside(box, np.arange(0))))

    def _used(self, box: Floats) -> Ints:
        return np.flatnonzero(np.isfinite(box).reshape(2, -1).any(axis=0))

    def _faces_of(self, features: Ints) -> Ints:
        return np.append(features, features + self._features)

    def _inside(self, box: Floats, ignored: Ints) -> Mask:
        limited = np.isfinite(box)
        limited[ignored] = False
        return np.asarray((self._faces[limited] > box[limited, None]).all(axis=0))

    def _risk(self, inside: Mask) -> float:
        residual, curvature, _ = self._parts @ inside
        return float(residual / curvature)

    def _peeled(self, features: Ints, peel: float, most: int | None = None) -> Floats:
        box, faces = np.full(len(self._faces), -np.inf), self._faces_of(features)
        orders, inside, places = self._orders[faces], np.ones(self._faces.shape[1], bool), np.arange(len(faces))
        while len(faces) and orders.shape[1] > 1:
            ordered, totals = self._faces[faces[:, None], orders], self._parts @ inside
            gone = self._parts[2, orders[:, :-1]].cumsum(axis=1)
            # Of the cuts between distinct values that leave enough, each face offers the nearest to one peel.
            allowed = (np.diff(ordered, axis=1) > 0) & (totals[2] - gone >= self._least)
            cuts = np.where(allowed, abs(gone - peel * totals[2]), np.inf).argmin(axis=1)
            removed = self._parts[:, orders[:, : cuts.max() + 1]].cumsum(axis=2)[:, places, cuts]
            rises = (totals[0] - removed[0]) / (totals[1] - removed[1]) - totals[0] / totals[1]
            rates = np.where(allowed[places, cuts], rises / removed[2], -np.inf)
            if len(used := self._used(box)) == most:
                rates[~np.isin(faces, self._faces_of(used))] = -np.inf
            if rates[best := rates.argmax()] == -np.inf:
                break
            box[faces[best]] = ordered[best, cuts[best] : cuts[best] + 2].mean()
            inside[orders[best, : cuts[best] + 1]] = False
            orders = orders[inside[orders]].reshape(len(faces), -1)
        return self._pasted(box, inside)

    def _pasted(self, box: Floats, inside: Mask) -> Floats:
        """Move each face outwards, by one peel at most, if that does not lower the risk."""
        for face in np.flatnonzero(np.isfinite(box)).tolist():
            order = self._orders[face, ::-1]
            beyond = order[(self._inside(box, np.array([face])) & ~inside)[order]]
            values, totals = np.append(self._faces[face, beyond], -np.inf), self._parts @ inside
            sums = np.column_stack([totals, self._parts[:, beyond]]).cumsum(axis=1)
            allowed = np.append(True, np.diff(values) < 0) & (sums[2] <= totals[2] * (1 + self._peel))
            count = int(np.where(allowed, sums[0] / sums[1], -np.inf).argmax())
            if count or not len(beyond):
                box[face], inside[beyond[:count]] = values[max(count - 1, 0) : count + 1].mean(), True
        return box
