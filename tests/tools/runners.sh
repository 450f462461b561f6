# The toolchains whose test runners foliot reads.
command -v make >/dev/null || system_install make
command -v go >/dev/null || system_install golang-go
command -v cargo >/dev/null || [ -x "$HOME/.cargo/bin/cargo" ] || system_install cargo
command -v cargo >/dev/null || PATH=$PATH:$HOME/.cargo/bin
# rustup looks for its toolchains in HOME, which may not be the one that it was installed in.
cargo --version >/dev/null 2>&1 || export RUSTUP_HOME="$(realpath "$(command -v cargo | xargs dirname)/../../.rustup")"
