"""How much input is taken. Each limit is well above what a fleet needs, and below what would fail later or crawl."""

LONGEST_VALUE = 8192  # characters
LONGEST_ARGUMENT = 2**17  # Linux passes no longer argument or variable to a program
MOST_ITEMS = 10000  # of one list, with all layers added up, or of one mapping
MOST_ADDRESSES = 100000  # of a cluster's facts, where each of 5,000 nodes has several
MOST_TEAMS = 10000  # on one host
MOST_CLUSTER_DESTINATIONS = 1000  # of one team
MOST_WITH_RULES = 100  # of those: hosts and ports whose requests the gateway reads
LARGEST_RULES = 320 * 2**10  # bytes; a team's state holds three sets and its history in a ConfigMap of 1 MiB
LARGEST_POLICY = 1_400_000  # bytes of a TracingPolicy; etcd takes 1.5 MiB, the server's defaults included
MOST_REPEATED = 100000  # values that the YAML aliases of one variable repeat
DEEPEST = 64  # levels of lists and mappings
# Of a TOML file that others write too. The library that keeps its comments is quadratic in both.
MOST_TOML_KEYS = 2000
MOST_TOML_ITEMS = 30000
