"""The labeled feature matrix used for validation, and its size limits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from montecarlo.validation.folds import (
    BoolArray,
    FloatArray,
    IndexArray,
    argsort_by_content,
    assign_group_folds,
)
from scoring.tables.values import normalize_keyword

MAX_ROW_COUNT = 100_000
MAX_FEATURE_COUNT = 1_000
MAX_VALUE_COUNT = 2_000_000
# Within these bounds no square or reciprocal of a value overflows.
MAX_MAGNITUDE = 1e30
MIN_MAGNITUDE = 1e-30


@dataclass(frozen=True, eq=False)
class Sample:
    source: str
    """The name of the table."""
    label: str
    classes: tuple[str, str]
    """The labels of the truthful class and the deceptive class."""
    feature_names: tuple[str, ...]
    features: FloatArray
    """One column per feature name. NaN is a missing value."""
    deceptive: BoolArray
    group: str | None = None
    row_groups: tuple[str, ...] = ()
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.deceptive)

    @property
    def groups(self) -> IndexArray | None:
        return assign_group_folds(self.row_groups) if self.group else None

    @property
    def group_count(self) -> int:
        return len(set(self.row_groups))

    def with_features(self, feature_names: Sequence[str]) -> Sample:
        """Return a copy with only the columns in `feature_names`."""
        columns = [self.feature_names.index(name) for name in feature_names]
        return replace(self, feature_names=tuple(feature_names), features=self.features[:, columns])

    def sort_by_content(self) -> Sample:
        """Return a sorted copy, so that no result, including its rounding, depends on row order."""
        groups = self.groups
        ordered_features = self.features[
            :, np.argsort([normalize_keyword(name) for name in self.feature_names])
        ]
        order = argsort_by_content(
            ordered_features, self.deceptive, *([] if groups is None else [groups])
        )
        return replace(
            self,
            features=self.features[order],
            deceptive=self.deceptive[order],
            row_groups=tuple(self.row_groups[row] for row in order) if self.group else (),
        )
