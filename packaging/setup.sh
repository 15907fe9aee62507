# shellcheck shell=bash
# Installs what is missing. Sourced by dev.sh, which runs in the repository's root.

say() { printf '==> %s\n' "$*" >&2; }

die() {
    printf 'Error: %s\n' "$*" >&2
    exit 2
}

# install_apt SECTION...: the packages of those sections of apt-packages.txt.
install_apt() {
    local section package missing=() as_root=()
    if ! command -v apt-get >/dev/null; then
        say "No apt here; assuming that the equivalents of packaging/apt-packages.txt are installed."
        return
    fi
    for section in "$@"; do
        while read -r package; do
            [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
                missing+=("$package")
        done < <(sed -n "/^\[$section\]/,/^\$/{/^[a-z]/p}" packaging/apt-packages.txt)
    done
    ((${#missing[@]} > 0)) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "Install these as root first: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "Installing with apt: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# is_current FOLDER LIST: whether FOLDER was made, where it is now, from the present LIST.
is_current() { [[ -f $1/.made-from && $(<"$1/.made-from") == "$PWD $(<"$2")" ]]; }
mark_current() { printf '%s %s\n' "$PWD" "$(<"$2")" >"$1/.made-from"; }

conda_client() {
    local client
    for client in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
        command -v "$client" && return
    done
    die "ONNX and ONNX Runtime come from conda-forge, and there is no micromamba, mamba or conda
on the PATH. The smallest is micromamba, a single file; see
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

# install_conda FOLDER LIST
install_conda() {
    local client packages
    is_current "$1" "$2" && return
    client=$(conda_client) || exit
    mapfile -t packages < <(grep -v '^#' "$2")
    say "Installing from conda-forge into $1: ${packages[*]}"
    rm -rf "$1"
    "$client" create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge \
        "${packages[@]}" >&2
    mark_current "$1" "$2"
}

# The libraries that QuantScope links, in build/prefix.
install_libraries() {
    local prefix=build/prefix list=packaging/bundled-runtime.txt client runtimes
    install_conda "$prefix" packaging/conda-packages.txt
    is_current "$prefix/conda-meta" "$list" && return
    client=$(conda_client) || exit
    mapfile -t runtimes < <(grep -v '^#' "$list")
    say "Installing from conda-forge into $prefix: ${runtimes[*]}"
    CONDA_OVERRIDE_CUDA=12.9 "$client" install --yes --quiet --no-deps --prefix "$PWD/$prefix" \
        --override-channels --channel conda-forge "${runtimes[@]}" >&2
    rm -f "$prefix"/lib/lib{onnxruntime_providers_,ggml-vulkan,llama-common,mtmd}* "$prefix"/bin/llama-*
    mark_current "$prefix/conda-meta" "$list"
}

install_python() {
    is_current build/venv packaging/python-packages.txt && return
    say "Installing the Python packages into build/venv"
    python3 -m venv --clear build/venv
    build/venv/bin/pip install --quiet --disable-pip-version-check -r packaging/python-packages.txt
    mark_current build/venv packaging/python-packages.txt
}

# unpack_wheels FOLDER LIST: the files of those packages alone.
unpack_wheels() {
    is_current "$1" "$2" && return
    rm -rf "$1"
    build/venv/bin/pip install --quiet --disable-pip-version-check --no-deps --target "$1" -r "$2"
    mark_current "$1" "$2"
}
