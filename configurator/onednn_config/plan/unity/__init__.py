"""Put sources into unity groups, and decide how each group is compiled."""
