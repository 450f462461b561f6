"""Confinement with Landlock and seccomp, which need no package and no privilege."""
