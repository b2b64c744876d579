"""`counterfoil evaluate`"""


def evaluate() -> None:
    raise NotImplementedError
