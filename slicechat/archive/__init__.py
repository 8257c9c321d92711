"""From a laboratory's composite reports to one clean text per specimen, paired with slides."""
