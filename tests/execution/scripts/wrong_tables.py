"""Mistakes with tables. A comment names the hazard that its line must be given."""

import warnings

import pandas as pd
from made_up import sales, shops, text_file

codes = pd.DataFrame({"key": ["01001", "01003", "Kent ", None], "n": [1, 2, 3, 4]})
found = codes.merge(pd.DataFrame({"key": ["1001", "kent"]}), how="left")  # join_keys_differ
found = codes.key.map({"Kent": 1})  # join_keys_differ
found = codes.merge(pd.DataFrame({"key": [None, "x"]}), on="key")  # null_keys_matched
found = codes.groupby("key").n.sum()  # null_keys_dropped
kinds = pd.DataFrame({"kind": ["school", "school".title(), "pub"], "n": [1, 2, 3]})
found = kinds[kinds.kind == "school"]  # spellings_differ
found = kinds.groupby("kind").size()  # spellings_differ

joined = sales.merge(shops, on="shop")
found = joined.groupby("town").amount.sum()  # repeated_rows_added
found = joined.groupby("town").size()  # repeated_rows_added
large = sales[sales.amount > 50].copy()
large["rank"] = pd.Series(range(5))  # index_misaligned

texts = pd.DataFrame({"height": ["9", "10", "250"]})
found = texts.sort_values("height")  # numbers_as_text
found = texts.height > "50"  # numbers_as_text
found = texts.height.max()  # numbers_as_text
found = pd.Series([12.5, -9999, 14], name="rain").mean()  # missing_code_in_statistic
found = pd.to_numeric(pd.Series(["1,200", "7", "n/a"]), errors="coerce")  # values_made_null
found = pd.cut(pd.Series([0, 5, 12]), [0, 10, 20])  # values_made_null
found = pd.read_csv(text_file("iso.csv", "iso,n\nNA,1\nZA,2\n"))  # values_made_null
days = pd.Series(["03/04/2020", "25/04/2020"])
found = pd.to_datetime(days, format="mixed")  # day_and_month_swapped
found = pd.Series([1.9, 2.8], name="people").astype(int)  # values_truncated
found = pd.Series([100, 40_000]).astype("int16")  # integer_overflow

rows = "site_id,zip\n1,02134\n2,10001\n2,10001\n3,94110\n4,60601\n"
sites = pd.read_csv(text_file("sites.csv", rows))  # leading_zeros_lost duplicate_rows_kept
sites.to_csv("out.csv")

sales[sales.amount > 50]["amount"] = 0  # warning_printed
warnings.simplefilter("ignore")
sales["amount"][0] = 0  # warning_silenced
