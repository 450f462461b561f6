command -v gh >/dev/null || system_install gh
