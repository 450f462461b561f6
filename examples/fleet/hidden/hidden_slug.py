import unittest

from slug import slug


class Slug(unittest.TestCase):
    def test_punctuation_is_dropped(self):
        assert slug("Hello, World!") == "hello-world"

    def test_runs_of_spaces_are_one_dash(self):
        assert slug("  a   b ") == "a-b"
