"""Editing the policy. A draft is the file's own text, so that its comments and order survive."""

from counterfoil.service.administration.operations import ADMINISTRATION, Administration

__all__ = ["ADMINISTRATION", "Administration"]
