import unittest

from pages import page_count


class Pages(unittest.TestCase):
    def test_a_partial_page_counts(self):
        assert page_count(21, 10) == 3

    def test_no_items_need_no_page(self):
        assert page_count(0, 10) == 0
