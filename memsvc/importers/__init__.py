"""Importers: they read notes, tables, chat histories and memsvc's own exports from files."""
