"""A Ray cluster of two nodes on loopback. Prints its address, and runs until its input closes."""

import os
import sys

from slicechat.batch.cluster import QUIET_RAY

os.environ.update(QUIET_RAY)

from ray._private.node import Node
from ray.cluster_utils import Cluster

# Even with the dashboard and usage statistics off, this server asks the cloud providers'
# metadata addresses where it runs, and posts that statistics are off.
assert callable(Node.start_api_server)
Node.start_api_server = lambda *_, **__: None

NODE = {
    "node_ip_address": "127.0.0.1",
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # a TPU would be described by a metadata address
    "include_dashboard": False,
    "include_log_monitor": False,
    "no_monitor": True,
}
cluster = Cluster()
try:
    cluster.add_node(**NODE)
    cluster.add_node(**NODE)
    print(cluster.address, flush=True)
    sys.stdin.read()
finally:
    cluster.shutdown()
