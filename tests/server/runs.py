"""Runs for the memory."""

PASSWORD = "hunter2-Xq81"
DISK = {
    "task": "Free space on the full disk of the database",
    "success": True,
    "steps": [
        {"observation": "/var/lib/postgresql is 98% full", "action": "du -sh /var/lib/postgresql/*"},
        {"observation": "pg_wal holds 41G", "action": f"psql postgres://ops:{PASSWORD}@db/shop -c 'table slots'"},
        {"observation": "The slot old_replica is inactive", "action": "select pg_drop_replication_slot('old_replica')"},
    ],
}
CERTIFICATE = {
    "task": "Renew the expired certificate of the ingress",
    "success": True,
    "steps": [{"observation": "x509: certificate has expired", "action": "cmctl renew ingress-tls"}],
}
