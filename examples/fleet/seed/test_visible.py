import unittest

from pages import page_count
from slug import slug


class Visible(unittest.TestCase):
    def test_a_slug_joins_words(self):
        assert slug("Hello World") == "hello-world"

    def test_full_pages(self):
        assert page_count(20, 10) == 2
