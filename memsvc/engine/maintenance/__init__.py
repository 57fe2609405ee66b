"""Work on a whole namespace or store: decay, compaction and reindexing."""
