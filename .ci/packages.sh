# Installs those of Debian's packages that are missing.
install_packages() {
    if ! dpkg -s "$@" >/dev/null 2>&1; then
        local as_root
        as_root=$([ "$(id -u)" = 0 ] || echo sudo)
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    fi
}
