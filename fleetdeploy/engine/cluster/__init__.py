"""One cluster as the engine uses it: Helm's storage, our records, locks and rights."""
