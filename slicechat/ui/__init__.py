"""The page and its server: thin layers over analysis, chat, reports and the workspace."""
