from importlib.util import find_spec
from types import SimpleNamespace

import joblib
import pytest
from support import need

from counterfoil.trust import TrustFile, enrolment, simulator
from counterfoil.trust.manifest import measure


@pytest.fixture(scope="session")
def files(tmp_path_factory, model, explainer):
    folder = tmp_path_factory.mktemp("files")
    paths = SimpleNamespace(
        model=folder / "model.joblib", data=folder / "a.counterfoil", policy=folder / "policy.toml"
    )
    joblib.dump(model, paths.model)
    explainer.save(paths.data)
    paths.policy.write_text("max_changes = 3\n")
    paths.options = [f"--{name}={path}" for name, path in vars(paths).items()]
    return paths


@pytest.fixture(scope="session")
def manifest(files):
    return measure(str(files.model), files.data, files.policy)


@pytest.fixture(scope="session")
def connect_tpm():
    need(simulator.is_installed() and find_spec("tpm2_pytss"), "needs swtpm and the tpm extra")
    from counterfoil.trust.tpm import Tpm

    return Tpm


@pytest.fixture(scope="session")
def machine(tmp_path_factory, connect_tpm):
    return simulator.Simulator(tmp_path_factory.mktemp("machine"))


@pytest.fixture(scope="session")
def stranger(tmp_path_factory, connect_tpm):
    return simulator.Simulator(tmp_path_factory.mktemp("stranger"))


@pytest.fixture(scope="session")
def trust(machine, manifest, connect_tpm):
    with machine.boot() as tcti:
        platform = enrolment.enrol_tpm(connect_tpm(tcti), machine.authorities, allow_simulator=True)
    return TrustFile.issue(manifest, platform, days=1)


@pytest.fixture
def tcti(machine, trust):
    """The enrolled machine, just booted."""
    with machine.boot() as tcti:
        yield tcti


@pytest.fixture
def tpm(tcti, connect_tpm):
    return connect_tpm(tcti)
