"""Many slides or cases: in processes that may crash, here or on a cluster, and resumable."""
