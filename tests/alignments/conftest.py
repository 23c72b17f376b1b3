import pytest
import scipy.linalg  # noqa: F401  (it loads the BLAS that JAX uses)
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """On matrices this small, further threads only spin on the cores that other tests need."""
    with threadpool_limits(1):
        yield
