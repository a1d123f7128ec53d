"""What several notebooks share and no user of the package imports.

`pages` puts figures, tables, numbers and claims on a page, and says how a page is written.
`sources` reads results. `notebooks/replication/table1.py` is a page that uses both.
"""
