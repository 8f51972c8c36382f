# Installs those of Debian's packages that are missing.
install_packages() {
    if ! dpkg -s "$@" >/dev/null 2>&1; then
        local as_root
        as_root=$([ "$(id -u)" = 0 ] || echo sudo)
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    fi
}

# One build serves clippy, the Rust tests and the Python tests. `cargo clippy` and maturin would each compile the
# dependencies again, so clippy runs as the workspace's compiler, and `--workspace` keeps the features the same.
use_the_test_build() {
    export RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings CARGO_INCREMENTAL=0 PYO3_BUILD_EXTENSION_MODULE=1
    install_packages libopenmpi-dev openmpi-bin libclang-dev
}

# Python's tests run on the installed wheel, outside the checkout, so that a file which it lacks is missed.
test_the_wheel() (
    outside=$(mktemp -d)
    trap 'rm -rf "$outside"' EXIT
    CARGO=$PWD/.ci/cargo-for-maturin pip wheel --quiet --disable-pip-version-check --no-deps --no-build-isolation \
        --wheel-dir "$outside" .
    pip install --quiet --disable-pip-version-check --force-reinstall --no-deps "$outside"/*.whl
    cp -r --parents python/tests docs "$outside"
    cd "$outside"
    pytest --quiet "$@"
)
