# A TPM simulator, and the system libraries that tpm2-pytss compiles against.
if ! command -v swtpm_setup >/dev/null || ! pkg-config --exists tss2-esys; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        gcc libc6-dev libtss2-dev pkg-config python3-dev swtpm swtpm-tools
fi
python -m pip install --quiet -e ".[tpm]"
