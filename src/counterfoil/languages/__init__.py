"""The messages of the library and of the pages. A language is a folder of TOML files here."""

from counterfoil.languages.catalogue import DEFAULT, Catalogue, available, catalogue, is_language

__all__ = ["DEFAULT", "Catalogue", "available", "catalogue", "is_language"]
