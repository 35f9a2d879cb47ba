#!/usr/bin/env bash
# Functions that install what is missing, and say so. Source this file from the project's root.

# The versions that the tests and the manual's figures use.
NUMPY=numpy==2.4.6
# shellcheck disable=SC2034 # Other scripts use it.
SCIPY=scipy==1.17.1
ONNX=(onnx==1.24.0 onnxruntime==1.32.0)
IREE=(iree-base-compiler==3.14.0 iree-base-runtime==3.14.0)

say() {
    echo "$0: $*" >&2
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_package PACKAGE COMMAND...: installs Debian's PACKAGE unless COMMAND succeeds.
need_package() {
    local package=$1
    shift
    "$@" &>/dev/null && return
    if ! command -v apt-get >/dev/null; then
        say "please install your system's equivalent of Debian's $package"
        return 1
    fi
    say "installing $package with apt-get"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes "$package"
}

has_recent_rust() {
    local needed found
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    found=$(cargo --version 2>/dev/null) || return
    printf '%s\n' "cargo $needed" "$found" | sort --version-sort --check=quiet
}

# Rust links through the C compiler, which also builds SQLite.
need_rust() {
    need_package build-essential command -v cc
    has_recent_rust && return
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    has_recent_rust && return
    say "installing the current stable Rust with rustup"
    if command -v rustup >/dev/null; then
        rustup toolchain install stable --profile minimal
    else
        need_package curl command -v curl
        curl --proto '=https' --silent --show-error --fail https://sh.rustup.rs |
            sh -s -- -y --profile minimal
    fi
    export RUSTUP_TOOLCHAIN=stable
}

# Sets TILEWRIGHT to a release build of the program, unless it names a program already.
need_program() {
    [[ -n ${TILEWRIGHT-} ]] && return
    need_rust
    cargo build --locked --release
    TILEWRIGHT=$(realpath "${CARGO_TARGET_DIR:-target}/release/tilewright")
}

# need_rust_linters VERSION: selects that Rust, since each release has other lints and formatting.
need_rust_linters() {
    has_rust_linters "$1" && return
    export RUSTUP_TOOLCHAIN=$1
    has_rust_linters "$1" && return
    say "installing Rust $1 with rustfmt and Clippy, with rustup"
    rustup toolchain install "$1" --profile minimal --component rustfmt,clippy
    has_rust_linters "$1" || { say "the cargo on the PATH is not rustup's" && return 1; }
}

has_rust_linters() {
    { [[ $(rustc --version) == "rustc $1 "* ]] && cargo fmt --version && cargo clippy --version; } &>/dev/null
}

# need_cargo_command SUBCOMMAND VERSION: installs the crate cargo-SUBCOMMAND.
need_cargo_command() {
    PATH=$PWD/target/tools/bin:$PATH
    [[ $(cargo "$1" --version 2>/dev/null) == *" $2" ]] && return
    say "installing cargo-$1 $2 in target/tools"
    cargo install --locked --root target/tools "cargo-$1@$2"
}

# need_python REQUIREMENT...: leaves a virtual environment that has these first on the PATH.
need_python() {
    local environment=$PWD/target/python
    if [[ ! -x $environment/bin/pip ]]; then
        need_package python3-venv python3 -c 'import ensurepip'
        python3 -m venv "$environment"
    fi
    if ! "$environment/bin/pip" install --no-index "$@" &>/dev/null; then
        say "installing $* in $environment"
        "$environment/bin/pip" install --quiet "$@" >&2
    fi
    PATH=$environment/bin:$PATH
}

need_iree() {
    need_python "${IREE[@]}" "$NUMPY"
}

# Its build script renders the template that the export uses.
need_iree_example() {
    need_iree
    need_python minijinja==3.1.0
}

# What runs the kernels of other CPUs: qemu-user for AArch64, and Bochs for x86-64.
need_emulators() {
    need_package qemu-user command -v qemu-aarch64
    need_package gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
    need_package libc6-dev-arm64-cross aarch64-linux-gnu-gcc -E -include stdio.h -x c /dev/null
    need_package gcc-x86-64-linux-gnu command -v x86_64-linux-gnu-gcc
    # Before Bochs itself, which would otherwise bring a graphical display.
    need_package bochs-term compgen -G '/usr/lib/*/bochs/plugins/libbx_term_gui.so*'
    need_package bochs command -v bochs
    need_package bochsbios test -f /usr/share/bochs/BIOS-bochs-latest
    need_package vgabios test -f /usr/share/vgabios/vgabios.bin
}

# The tests start a private cluster of one node.
need_slurm() {
    need_package munge test -x /usr/sbin/munged
    need_package slurm-client command -v sbatch
    need_package slurmctld test -x /usr/sbin/slurmctld
    need_package slurmd test -x /usr/sbin/slurmd
}

# Netlib's tests with the reference library that they need, OpenBLAS, Fortran and NumPy.
need_blas() {
    need_package libblas-test compgen -G '/usr/lib/*/blas/xblat3d'
    need_package libblas3 compgen -G '/usr/lib/*/blas/libblas.so.3'
    need_package libopenblas-dev compgen -G '/usr/lib/*/libopenblas.so'
    need_package gfortran command -v gfortran
    need_python "$NUMPY"
    need_python_headers
}

need_python_headers() {
    need_package python3-dev python3 -c \
        'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")'
}

need_onnx() {
    need_python "${ONNX[@]}"
}

# What downloads public models, and reads their weights.
need_model_hub() {
    need_python huggingface_hub==2.8.0 safetensors==0.8.0
}
