command -v git-lfs >/dev/null || system_install git-lfs
ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || command -v initdb >/dev/null ||
    system_install postgresql
ln -sf ../uv/bin/uv .tools/bin/uv
