"""The oceans that have been solved, which of them serves each point, and where to solve the next.

A table's error grows as the square of a quadratic form in the change of the ocean, which differs
greatly from one direction and one table to the next. That form is the distance that counts here.
"""

import copy
from typing import Self

import numpy as np

from pingfield.inference.propagation.mode_table import ModeTable
from pingfield.inference.unknowns import RANGE, Unknowns

# The error of a table in its own ocean, and the least phase that is feared across a prior's width.
TABLE_ERROR, LEAST_BEND_RAD = 1e-5, 0.02


class Anchors:
    """The `tables` of the oceans at `points` (anchor, axis). Forks of a model share them."""

    def __init__(self, unknowns: Unknowns) -> None:
        self._ocean, self._centre = unknowns.ocean, unknowns.cores.mean(0)
        self._widths = unknowns.widths[unknowns.ocean]
        self.tables: tuple[ModeTable, ...] = ()
        self.points = np.empty((0, len(self._centre)))
        # The distance from each anchor, as a quadratic form in a `_scaled` point.
        self._forms = np.empty((0, 1 + len(self._widths), 1 + len(self._widths)))

    def __len__(self) -> int:
        return len(self.tables)

    def with_table(self, point: np.ndarray, table: ModeTable) -> Self:
        """These, and the `table` of the ocean of `point`."""
        metric = table.metric(self._centre[RANGE]) * np.outer(self._widths, self._widths)
        form = self._about(point[None], metric + LEAST_BEND_RAD * np.eye(len(metric)))
        more = copy.copy(self)
        more.tables, more.points = (*self.tables, table), np.vstack([self.points, point])
        more._forms = np.r_[self._forms, form]
        return more

    def nearest(self, points: np.ndarray) -> np.ndarray:
        """The number (point) of the anchor from which each point is expanded."""
        return self._distances(points, self._forms).argmin(1)

    def groups(self, numbers: np.ndarray) -> list[tuple[ModeTable, np.ndarray]]:
        """Each table that is among `numbers` (point), with the points that have it."""
        order, groups, start = numbers.argsort(), [], 0
        for table, count in zip(self.tables, np.bincount(numbers).tolist(), strict=False):
            if count:
                groups.append((table, order[start : start + count]))
                start += count
        return groups

    def errors(self, points: np.ndarray) -> np.ndarray:
        """The `ModeTable.errors` (tone, point) of each point in its nearest table."""
        numbers, errors = self.nearest(points), np.empty((len(self.tables[0].counts), len(points)))
        changes = (points - self.points[numbers])[:, self._ocean]
        for table, chosen in self.groups(numbers):
            errors[:, chosen] = table.errors(changes[chosen], points[chosen, RANGE])
        return errors + TABLE_ERROR

    def most_useful(self, points: np.ndarray, excess: np.ndarray) -> int:
        """Of the points whose error is an `excess` (point) of over 1 times the tolerance, the one
        whose table would most lower those of all. It is taken to be like its nearest."""
        now, wrong = self._distances(points, self._forms), np.flatnonzero(excess > 1)
        metrics = self._forms[now[wrong].argmin(1), 1:, 1:]
        then = self._distances(points, self._about(points[wrong], metrics))
        shares = np.minimum(then / (abs(now.min(1, keepdims=True)) + 1e-30), 1) ** 2
        return wrong[np.log1p(excess[:, None] * shares).sum(0).argmin()]

    def _scaled(self, points: np.ndarray) -> np.ndarray:
        """(point, term): 1, and the ocean's unknowns in units of their priors' widths."""
        terms = np.ones((len(points), 1 + len(self._widths)))
        terms[:, 1:] = (points[:, self._ocean] - self._centre[self._ocean]) / self._widths
        return terms

    def _about(self, points: np.ndarray, metrics: np.ndarray) -> np.ndarray:
        """The forms that measure from each of `points` by its metric."""
        shifts = np.tile(np.eye(1 + len(self._widths))[1:], (len(points), 1, 1))
        shifts[..., 0] = -self._scaled(points)[:, 1:]
        return shifts.mT @ metrics @ shifts

    def _distances(self, points: np.ndarray, forms: np.ndarray) -> np.ndarray:
        terms = self._scaled(points)
        pairs = (terms[:, None] * terms[..., None]).reshape(len(terms), forms[0].size)
        return pairs @ forms.reshape(len(forms), -1).T
