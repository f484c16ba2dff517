"""Everything on disk: logs, the ledger, labels, the reply cache and users' tables."""
