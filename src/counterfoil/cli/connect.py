"""`counterfoil connect`"""

import os
from typing import Annotated

import typer

from counterfoil.cli.demo import LanguageOption
from counterfoil.cli.hardware import AllowSimulatorOption, CrlOption, TrustOption
from counterfoil.cli.output import show
from counterfoil.cli.serve import PortOption, require_extra


def connect(
    url: Annotated[
        str, typer.Argument(help="Of a service that was started with --attest, or your link to it.")
    ],
    trust: TrustOption,
    port: PortOption = 8001,
    language: LanguageOption = "en",
    allow_simulator: AllowSimulatorOption = False,
    crl: CrlOption = None,
) -> None:
    """Check a service, then offer its page on this machine and send it only encrypted entries.

    If the service needs a token, set COUNTERFOIL_TOKEN.
    """
    require_extra()
    from counterfoil.service import server
    from counterfoil.service.relay import create_relay
    from counterfoil.trust import Client

    token = os.environ.get("COUNTERFOIL_TOKEN")
    with (
        Client(url, trust, token=token, allow_simulator=allow_simulator, crl=crl or ()) as client,
        server.reserve("127.0.0.1", port) as listener,
    ):
        title, paragraphs = client.notice(language)
        show(title, bold=True)
        show("\n".join(paragraphs))
        fragment = f"#{client.link}" if client.link else ""
        server.run(
            create_relay(client),
            listener,
            lambda address: typer.echo(f"Ready at {address}{fragment} (Ctrl+C stops it)"),
        )
