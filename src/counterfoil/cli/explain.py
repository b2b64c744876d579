"""`counterfoil explain`"""


def explain() -> None:
    raise NotImplementedError
