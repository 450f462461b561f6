"""What a scripted model says to the native harness."""

from foliot_kit.scripted import Turn

TURN_USD = (1000 * 1 + 100 * 5) / 1e6


def call(tool, /, **arguments):
    return Turn(calls=[(tool, arguments)])


def together(*turns, **options):
    return Turn(calls=[each for turn in turns for each in turn.calls], **options)


def write(path, content="probe"):
    return call("write_file", path=path, content=content)


ANSWER = write("answer.txt", "42\n")
TEST = call("run_tests")
DONE = call("done", summary="It is 42.")
