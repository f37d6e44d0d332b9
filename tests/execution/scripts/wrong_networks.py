"""Mistakes with graphs. A comment names the hazard that its line must be given."""

import networkx as nx
import pandas as pd
from made_up import text_file

graph = nx.Graph()
for start, end, length in [(1, 2, 100), (2, 3, 100), (1, 3, 900)]:
    graph.add_edge(start, end, length=length)
found = nx.shortest_path(graph, 1, 3)  # route_without_weight
found = nx.shortest_path_length(graph, 1, 3)  # route_without_weight
found = nx.dijkstra_path_length(graph, 1, 3)  # route_without_weight
graph.add_edge(2, 1, length=450)
found = nx.shortest_path(graph, 1, 3, weight="length")  # parallel_edges_replaced

rows = "source,target,length,oneway\n1,2,100,yes\n2,3,100,no\n2,3,300,no\n"
streets = nx.from_pandas_edgelist(pd.read_csv(text_file("streets.csv", rows)), edge_attr="length")
found = nx.shortest_path(streets, 2, 1, "length")  # one_way_ignored parallel_edges_replaced

drawn = nx.DiGraph()
drawn.add_edges_from(nx.grid_2d_graph(4, 4).edges, length=80)
found = nx.shortest_path_length(drawn, (1, 1), weight="length")  # reverse_edges_missing
