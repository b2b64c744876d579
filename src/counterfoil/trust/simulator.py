"""A private swtpm, for the demonstration and for tests. It gives no hardware protection."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from counterfoil.trust.documents import TrustError

_PROGRAMS = ("swtpm", "swtpm_setup", "swtpm_localca")
_START_SECONDS = 20


def is_installed() -> bool:
    return all(map(shutil.which, _PROGRAMS))


class Simulator:
    """Manufactures a TPM in an empty folder, with a maker's certificates in `authorities`."""

    def __init__(self, folder: Path) -> None:
        if not is_installed():
            raise TrustError("This needs swtpm. On Debian: apt install swtpm swtpm-tools")
        self._state, self.authorities = folder / "state", folder / "maker.pem"
        self._state.mkdir(parents=True)
        (folder / "maker.options").touch()
        (folder / "maker.conf").write_text(
            f"statedir = {folder}\nsigningkey = {folder}/signkey.pem\n"
            f"issuercert = {folder}/issuercert.pem\ncertserial = {folder}/certserial\n"
        )
        (folder / "setup.conf").write_text(
            f"create_certs_tool = {shutil.which('swtpm_localca')}\n"
            f"create_certs_tool_config = {folder}/maker.conf\n"
            f"create_certs_tool_options = {folder}/maker.options\n"
        )
        command = ["swtpm_setup", "--tpm2", "--create-ek-cert", "--pcr-banks", "sha256"]
        command += ["--tpmstate", str(self._state), "--config", str(folder / "setup.conf")]
        if (setup := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise TrustError(f"swtpm_setup failed: {(setup.stdout + setup.stderr)[-500:]}")
        chain = ("issuercert.pem", "swtpm-localca-rootca-cert.pem")
        self.authorities.write_bytes(b"".join((folder / name).read_bytes() for name in chain))

    @contextmanager
    def boot(self) -> Iterator[str]:
        """Gives the TCTI. Each boot has the same keys and fresh PCRs."""
        with TemporaryDirectory() as private:  # and short, as a socket's path must be
            path = f"{private}/tpm"
            command = ["swtpm", "socket", "--tpm2", "--tpmstate", f"dir={self._state}"]
            command += ["--server", f"type=unixio,path={path}"]
            command += ["--ctrl", f"type=unixio,path={path}.ctrl"]
            command += ["--flags", "not-need-init,startup-clear"]
            # It logs each command, and would block on an unread pipe.
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as process:
                try:
                    _await_socket(path, process)
                    _await_socket(f"{path}.ctrl", process)
                    yield f"swtpm:path={path}"
                finally:
                    process.terminate()


def _await_socket(path: str, process: subprocess.Popen[bytes]) -> None:
    end = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < end:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return
        time.sleep(0.01)
    raise TrustError("swtpm did not start.")
