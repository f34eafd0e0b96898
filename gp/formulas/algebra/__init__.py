"""One formula on one set of rows: its values, its length, and plainer ways to write it."""
