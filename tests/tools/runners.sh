# The toolchains whose test runners foliot reads.
command -v make >/dev/null || system_install make
command -v go >/dev/null || system_install golang-go
command -v cargo >/dev/null || [ -x "$HOME/.cargo/bin/cargo" ] || system_install cargo
command -v cargo >/dev/null || PATH=$PATH:$HOME/.cargo/bin
