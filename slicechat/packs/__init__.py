"""Model packs: find, download, import, quantize and load them."""
