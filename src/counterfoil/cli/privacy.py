"""`counterfoil privacy`"""


def privacy() -> None:
    raise NotImplementedError
