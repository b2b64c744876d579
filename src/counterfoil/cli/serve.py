"""`counterfoil serve`"""


def serve() -> None:
    raise NotImplementedError
