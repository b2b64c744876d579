"""`counterfoil recheck`"""


def recheck() -> None:
    raise NotImplementedError
