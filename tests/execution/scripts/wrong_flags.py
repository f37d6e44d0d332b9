"""Text that is taken for a flag. A comment names the hazard that its line must be given."""

import networkx as nx
import pandas as pd
from made_up import text_file

rows = "a,b,length,oneway\n1,2,100,yes\n2,3,100,no\n3,1,300,no\n"
streets = pd.read_csv(text_file("streets.csv", rows))

right = nx.DiGraph()
for street in streets.itertuples():
    right.add_edge(street.a, street.b, length=street.length)
    if street.oneway == "no":
        right.add_edge(street.b, street.a, length=street.length)
found = nx.shortest_path(right, 2, 1, "length")

wrong = nx.DiGraph()
for street in streets.itertuples():
    wrong.add_edge(street.a, street.b, length=street.length)
    if street.oneway:
        wrong.add_edge(street.b, street.a, length=street.length)
found = nx.shortest_path(wrong, 2, 1, "length")  # one_way_ignored
