"""The selection problem written out in full: slow, but plain enough to trust as an oracle."""

import numpy as np
from scipy import sparse
from scipy.optimize import linprog


def dense_program(
    costs: np.ndarray, labels: np.ndarray, max_weight: float | None = None
) -> tuple[float, np.ndarray]:
    """The optimum and its weights, from one linear program over all n·m arcs."""
    n, m = costs.shape
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    row_sums = sparse.kron(sparse.eye(n), np.ones((1, m)))
    column_sums = sparse.kron(np.ones((1, n)), sparse.eye(m))
    supplies = sparse.csr_array((1 / sizes[codes], (np.arange(n), codes)))
    scale = costs.mean() or 1.0
    solution = linprog(
        np.append(costs.ravel() / scale, np.zeros(len(sizes))),
        A_eq=sparse.bmat([[row_sums, -supplies], [column_sums, None]]),
        b_eq=np.append(np.zeros(n), np.full(m, 1 / m)),
        bounds=[(0, None)] * (n * m) + [(0, max_weight)] * len(sizes),
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    if not solution.success:
        raise RuntimeError(f"the dense program was not solved: {solution.message}")
    return float(solution.fun * scale), solution.x[n * m :]
