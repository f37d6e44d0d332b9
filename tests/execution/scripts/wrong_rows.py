"""Mistakes that lose rows or values. A comment names the hazard that its line must be given."""

import pandas as pd
from made_up import text_file

rows = "town,seats,depth\nx,10,4.5\nx,30,\ny,5,6.1\n"
trips = pd.read_csv(text_file("trips.csv", rows))
once = trips.drop_duplicates("town")  # different_rows_dropped
found = once.seats.sum()
found = trips.fillna(0).depth.mean()  # missing_code_in_statistic
found = pd.concat([once, once[::-1].set_axis(once.index)], axis=1)  # values_out_of_order
