"""Connections, transactions, tables and migrations: what every feature's queries stand on."""
