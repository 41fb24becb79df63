import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import f

from scoring.series.essm import compute_f_quantile


@given(st.sampled_from([25, 75]), st.floats(0, 1), st.floats(1e-6, 0.5))
def test_f_quantile_matches_scipy(n, proportion, alpha):
    failure_count = int(proportion * n)
    for dfs in (
        (failure_count + 2, 2 * n - failure_count),
        (failure_count + 2, 2 * n - failure_count - 1),
    ):
        assert compute_f_quantile(*dfs, alpha) == pytest.approx(f.isf(alpha, *dfs), rel=2e-6)
