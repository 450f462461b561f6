command -v chromium >/dev/null || system_install chromium
