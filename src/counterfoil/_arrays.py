"""Names for the kinds of array that pass between packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]
Cells: TypeAlias = NDArray[Any]  # one column of a user's values, of any dtype
Frame: TypeAlias = Any  # a pandas or Polars frame, or a NumPy matrix
