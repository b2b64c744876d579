"""Reading and writing files."""

from counterfoil._atomic import write_atomically
from counterfoil.files.models import load_model
from counterfoil.files.tables import Chunk, cell_readers, read_facts, read_table

__all__ = ["Chunk", "cell_readers", "load_model", "read_facts", "read_table", "write_atomically"]
