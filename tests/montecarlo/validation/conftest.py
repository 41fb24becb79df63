import numpy as np
import pytest

from montecarlo.validation.sample import Sample


@pytest.fixture(scope="session")
def gather_scores():
    """Return a function that concatenates score batches in row order."""

    def gather_scores(scores):
        rows, values = (np.concatenate(parts) for parts in zip(*scores, strict=True))
        assert sorted(rows) == list(range(len(rows)))
        return values[np.argsort(rows)]

    return gather_scores


@pytest.fixture(scope="session")
def create_sample():
    def create_sample(features, deceptive, groups=None, source="invented.csv"):
        features = np.asarray(features, dtype=float)
        return Sample(
            source=source,
            label="class",
            classes=("truthful", "deceptive"),
            feature_names=tuple(f"x{column}" for column in range(features.shape[1])),
            features=features,
            deceptive=np.asarray(deceptive, dtype=bool),
            group=None if groups is None else "speaker",
            row_groups=() if groups is None else tuple(map(str, groups)),
        )

    return create_sample
