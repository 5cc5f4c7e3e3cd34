"""HUC's cluster migration, from reports alone. See docs/huc.md."""
