"""Reading and writing files."""

from counterfoil._atomic import write_atomically
from counterfoil.files.tables import read_table

__all__ = ["read_table", "write_atomically"]
