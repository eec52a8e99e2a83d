-- A database as release 0.1 wrote it. Every later release must open it, so never edit this file.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE bundles (
	run_id TEXT NOT NULL,
	archive BLOB NOT NULL,
	CONSTRAINT pk_bundles PRIMARY KEY (run_id),
	CONSTRAINT fk_bundles_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
INSERT INTO "bundles" VALUES('7f3a9c21d0b4',X'504B030414000000000000002100FE408A4217000000170000000C000000746F706F6C6F67792E63737663616C6C65722C63616C6C65650A7765622C636172740A504B0102140314000000000000002100FE408A4217000000170000000C0000000000000000000000800100000000746F706F6C6F67792E637376504B050600000000010001003A000000410000000000');
CREATE TABLE runs (
	number INTEGER NOT NULL,
	id TEXT NOT NULL,
	scene TEXT NOT NULL,
	created_at DATETIME NOT NULL,
	bundle TEXT NOT NULL,
	verdict TEXT NOT NULL,
	component TEXT,
	summary TEXT NOT NULL,
	report TEXT NOT NULL,
	CONSTRAINT pk_runs PRIMARY KEY (number),
	CONSTRAINT uq_runs_id UNIQUE (id)
);
INSERT INTO "runs" VALUES(1,'7f3a9c21d0b4','diagnose','2025-03-04 03:21:00.000000','checkout-slow','cause_found','price','price spends 812 ms of its own time in GET /quote, up from 11 ms, and its callers wait.','{"version":1,"id":"7f3a9c21d0b4","created_at":"2025-03-04T03:21:00Z","bundle":"checkout-slow","verdict":"cause_found","reason":"One suspect stands well clear of the rest, and it explains both of its callers.","causes":[{"component":"price","summary":"price spends 812 ms of its own time in GET /quote, up from 11 ms, and its callers wait.","confidence":0.92,"evidence":[{"source":"spans","query":"spans{service=\"price\", operation=\"GET /quote\"}","detail":"median self time 812 ms over 1,204 spans, against 11 ms before","window":{"start":"2025-03-04T03:12:00Z","end":"2025-03-04T03:20:00Z"}}],"since":"2025-03-04T03:12:00Z","next_steps":["See what the release changed: `kubectl -n shop rollout history deployment/price`.","Profile `GET /quote` on one instance."],"also":["Its CPU rose from 0.2 to 0.9 cores."],"affected":["cart","web"],"skill":"slow-service","check":"self-time","knowledge":[{"source":"slow-service/SKILL.md","title":"When self time rises","text":"The time goes **inside** the service.\n\n- Look for a new lock.\n- Compare `GC` pauses."}]}],"event":{"scene":"diagnose","alert":{"name":"CheckoutSlow","started_at":"2025-03-04T03:14:00Z","ended_at":null,"service":"web","namespace":null,"summary":"","labels":{},"annotations":{}},"at":null,"service":null,"namespace":null},"onset":"2025-03-04T03:12:00Z","baseline":{"start":"2025-03-04T02:52:00Z","end":"2025-03-04T03:11:00Z"},"window":{"start":"2025-03-04T03:12:00Z","end":"2025-03-04T03:20:00Z"},"skills":[{"name":"slow-service","version":"1","origin":"built-in","ran":true,"why":"it matches every alert","calls":[{"capability":"spans","parameters":{},"required":true,"outcome":"data","rows":48210,"detail":""}],"findings":2}],"sources":[{"name":"logs.jsonl","outcome":"partial","rows":9100,"query":"","detail":"14 lines are not JSON"}],"warnings":[],"timeline":[{"time":"2025-03-04T03:11:20Z","kind":"change","component":"price","text":"released 2.4.1"}],"charts":[{"component":"price","title":"latency_p95_ms","points":[["2025-03-04T03:11:30Z",11.405001113728519],["2025-03-04T03:12:00Z",810.0]],"usual":12.0}],"graph":[{"caller":"web","callee":"cart"}],"facts":[{"component":"price","role":"origin","kind":"span.self_time","field":"GET /quote","observed":"812 ms","expected":"11 ms","evidence":[{"source":"spans","query":"spans{service=\"price\", operation=\"GET /quote\"}","detail":"median self time 812 ms over 1,204 spans, against 11 ms before","window":{"start":"2025-03-04T03:12:00Z","end":"2025-03-04T03:20:00Z"}}],"strength":1.0,"since":null,"details":{},"explains":[]}]}');
CREATE INDEX ix_runs_created_at ON runs (created_at);
COMMIT;
