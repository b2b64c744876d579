"""The user study of Förster et al., section 4.4, as a kit: its items, survey and analysis."""

from counterfoil.evaluation.study.analysis import Analysis, analyse
from counterfoil.evaluation.study.items import draw_items
from counterfoil.evaluation.study.project import write_project

__all__ = ["Analysis", "analyse", "draw_items", "write_project"]
