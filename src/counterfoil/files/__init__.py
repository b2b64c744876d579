"""Reading and writing files."""

from counterfoil._atomic import write_atomically
from counterfoil.files.models import load_model
from counterfoil.files.tables import Chunk, read_facts, read_table

__all__ = ["Chunk", "load_model", "read_facts", "read_table", "write_atomically"]
