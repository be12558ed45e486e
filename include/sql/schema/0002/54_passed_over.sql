-- The files that a catalogue offers and that are not loaded, each as [address, format, address of the same data].
alter table dqops.catalogues add passed_over jsonb;
