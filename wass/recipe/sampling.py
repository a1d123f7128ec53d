# TRANSITIONAL: now shortlist.py
import sys

from wass.recipe import shortlist

vars(shortlist)["Look"] = shortlist.Preview
sys.modules[__name__] = shortlist
