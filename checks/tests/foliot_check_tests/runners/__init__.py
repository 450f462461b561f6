"""Test runners. All are armed for every run, so each is found however the command wraps it."""

from foliot_check_tests.runners.cargo import CARGO
from foliot_check_tests.runners.go import GO
from foliot_check_tests.runners.junit import JUNIT
from foliot_check_tests.runners.node import NODE
from foliot_check_tests.runners.python import PYTHON
from foliot_check_tests.runners.tap import TAP

PROBED = (PYTHON, NODE, GO, CARGO)
FORMATS = (JUNIT, TAP)
"""Any code can write these, so one is read only if nothing before it named a test."""
RUNNERS = PROBED + FORMATS
