-- kubernetes.scale, as stored before it compared: a session that holds shop-1, a fix that has scaled shop-2, and one
-- that waits to scale shop-3. Every later release must go on with them, so never edit this file.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0022');
CREATE TABLE audit (
	number INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	target TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	address TEXT NOT NULL, 
	CONSTRAINT pk_audit PRIMARY KEY (number)
);
INSERT INTO "audit" VALUES(1,'2026-12-30 09:02:44.753738','alice','stabilize.ask','s1','cart','');
INSERT INTO "audit" VALUES(2,'2026-12-30 09:02:44.791755','alice','stabilize.approve','s1','[9f2de518ebe1096446ee7b826fc0e489, until 2026-12-30T09:12:44Z] kubernetes.scale of shop-1/deployment/cart on prod: replicas from 1 to 6, found at 1','');
INSERT INTO "audit" VALUES(3,'2026-12-30 09:02:45.045025','housecall','change.send','s1','kubernetes.scale of shop-1/deployment/cart on prod: replicas from 1 to 3 [by api, approved by alice]','');
INSERT INTO "audit" VALUES(4,'2026-12-30 09:02:45.612056','housecall','change.done','s1','kubernetes.scale of shop-1/deployment/cart on prod: replicas is 3','');
INSERT INTO "audit" VALUES(5,'2026-12-30 09:02:59.020272','alice','fix.start','df48d6b253ed','kubernetes.scale namespace=shop-2 name=cart replicas=2','');
INSERT INTO "audit" VALUES(6,'2026-12-30 09:02:59.765289','alice','fix.approve','df48d6b253ed','[a0238b8f6cdc8b8417331619b5d45c8d, until 2026-12-30T09:17:59Z] kubernetes.scale of shop-2/deployment/cart on prod: {"namespace": "shop-2", "name": "cart", "kind": "deployment", "replicas": 2}','');
INSERT INTO "audit" VALUES(7,'2026-12-30 09:03:00.831906','housecall','change.send','df48d6b253ed','[by api, approved by alice] kubernetes.scale of shop-2/deployment/cart on prod: {"namespace": "shop-2", "name": "cart", "kind": "deployment", "replicas": 2}','');
INSERT INTO "audit" VALUES(8,'2026-12-30 09:03:01.583661','housecall','change.done','df48d6b253ed','kubernetes.scale of shop-2/deployment/cart on prod, by api: It reported success. The postcondition holds.','');
INSERT INTO "audit" VALUES(9,'2026-12-30 09:03:01.785439','housecall','fix.succeeded','df48d6b253ed','Every step is done. There was no alert or metric to watch, so only the device''s own state was checked.','');
INSERT INTO "audit" VALUES(10,'2026-12-30 09:03:02.249247','alice','fix.start','ef7a93edebef','kubernetes.scale namespace=shop-3 name=cart replicas=2','');
CREATE TABLE bundles (
	run_id TEXT NOT NULL, 
	archive BLOB NOT NULL, 
	CONSTRAINT pk_bundles PRIMARY KEY (run_id), 
	CONSTRAINT fk_bundles_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE call_graphs (
	run_id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	edges TEXT NOT NULL, 
	CONSTRAINT pk_call_graphs PRIMARY KEY (run_id)
);
CREATE TABLE cases (
	run_id TEXT NOT NULL, 
	snapshot TEXT, 
	report TEXT NOT NULL, 
	archive BLOB, 
	CONSTRAINT pk_cases PRIMARY KEY (run_id)
);
CREATE TABLE changes (
	number INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	service TEXT NOT NULL, 
	namespace TEXT, 
	kind TEXT NOT NULL, 
	description TEXT NOT NULL, 
	by_service BOOLEAN DEFAULT 0 NOT NULL, 
	CONSTRAINT pk_changes PRIMARY KEY (number)
);
CREATE TABLE control_knobs (
	session_id TEXT NOT NULL, 
	place INTEGER NOT NULL, 
	held BOOLEAN NOT NULL, 
	quiet_at DATETIME, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_control_knobs PRIMARY KEY (session_id, place)
);
INSERT INTO "control_knobs" VALUES('s1',0,1,NULL,'{"version":1,"session_id":"s1","knob":{"service":"cart","name":"replicas","action":"kubernetes.scale","digest":"15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0","device":"prod","target":"shop-1/deployment/cart","arguments":{"namespace":"shop-1","name":"cart","kind":"deployment"},"parameter":"replicas","reading":"replicas","strategy":"api","minimum":1.0,"maximum":6.0,"original":1.0},"value":3.0,"state":"held","sending":null,"quiet_at":null,"unseen":[],"turned_at":["2026-12-30T09:02:45.068000Z"],"refused":false,"note":""}');
CREATE TABLE control_moments (
	session_id TEXT NOT NULL, 
	place INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_control_moments PRIMARY KEY (session_id, place)
);
CREATE TABLE control_sessions (
	id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	ended BOOLEAN NOT NULL, 
	seen_at DATETIME NOT NULL, 
	runner TEXT NOT NULL, 
	config TEXT NOT NULL, 
	devices TEXT NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_control_sessions PRIMARY KEY (id)
);
INSERT INTO "control_sessions" VALUES('s1','2026-12-30 09:02:44.753738',0,'2026-12-30 09:02:44.753738','{"id":"vm-d96a816a","host":"vm","release":"0.1.0","process":"7818@vm/a8b96f4c-49f1-4e96-a47d-a7a3967c266c/pid:[4026531836]","started_at":"2026-12-30T09:02:44.761573Z"}','','','{"version":1,"id":"s1","acts":true,"asked_by":"alice","created_at":"2026-12-30T09:02:44.753738Z","seconds":600.0,"commander":"rules","weights":"","services":["cart"],"knobs":[{"service":"cart","name":"replicas","action":"kubernetes.scale","digest":"15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0","device":"prod","target":"shop-1/deployment/cart","arguments":{"namespace":"shop-1","name":"cart","kind":"deployment"},"parameter":"replicas","reading":"replicas","strategy":"api","minimum":1.0,"maximum":6.0,"original":1.0}],"warnings":[],"grant":{"by":"alice","at":"2026-12-30T09:02:44.791755Z","until":"2026-12-30T09:12:44.791755Z"},"ended_at":null,"reason":"","refused":false}');
CREATE TABLE corrections (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	finding TEXT NOT NULL, 
	scene TEXT NOT NULL, 
	status TEXT NOT NULL, 
	no_action BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	record TEXT NOT NULL, 
	outline TEXT, 
	CONSTRAINT pk_corrections PRIMARY KEY (number), 
	CONSTRAINT uq_corrections_id UNIQUE (id)
);
CREATE TABLE documents (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_documents PRIMARY KEY (id), 
	CONSTRAINT uq_documents_name UNIQUE (name)
);
CREATE TABLE episodes (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	series TEXT NOT NULL, 
	source TEXT NOT NULL, 
	name TEXT NOT NULL, 
	status TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	ended_at DATETIME, 
	received_at DATETIME NOT NULL, 
	heard_at DATETIME NOT NULL, 
	service TEXT, 
	namespace TEXT, 
	severity TEXT NOT NULL, 
	incident_id TEXT, 
	merged_from TEXT, 
	joined_because TEXT NOT NULL, 
	ended_because TEXT NOT NULL, 
	revives_at DATETIME, 
	counted TEXT, 
	origin TEXT NOT NULL, 
	fingerprint TEXT NOT NULL, 
	missing_since DATETIME, 
	silenced BOOLEAN NOT NULL, 
	summary TEXT NOT NULL, 
	link TEXT NOT NULL, 
	labels TEXT NOT NULL, 
	annotations TEXT NOT NULL, 
	CONSTRAINT pk_episodes PRIMARY KEY (number), 
	CONSTRAINT uq_episodes_id UNIQUE (id)
);
CREATE TABLE exchanges (
	number INTEGER NOT NULL, 
	run_id TEXT NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_exchanges PRIMARY KEY (number), 
	CONSTRAINT fk_exchanges_run_id FOREIGN KEY(run_id) REFERENCES runs (id) ON DELETE CASCADE
);
CREATE TABLE findings (
	id TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	record TEXT NOT NULL, 
	shelf TEXT DEFAULT 'open' NOT NULL, 
	wakes_at DATETIME, 
	severity INTEGER DEFAULT '0' NOT NULL, 
	due_at DATETIME, 
	component TEXT DEFAULT '' NOT NULL, 
	CONSTRAINT pk_findings PRIMARY KEY (id)
);
CREATE TABLE fixes (
	id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	run_id TEXT NOT NULL, 
	incident_id TEXT NOT NULL, 
	undoes TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	runner TEXT NOT NULL, 
	cancelled_by TEXT NOT NULL, 
	config TEXT NOT NULL, 
	devices TEXT NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_fixes PRIMARY KEY (id)
);
INSERT INTO "fixes" VALUES('df48d6b253ed','succeeded','','','','2026-12-30 09:02:59.020272','vm-333aff4d','','/home/alice/.housecall/housecall.yaml','750127dfa706e2794f5cd8bef3f99593ecc9fbc0e8c5f87d548d281c2646404b','{"version":1,"id":"df48d6b253ed","task":"kubernetes.scale namespace=shop-2 name=cart replicas=2","status":"succeeded","reason":"Every step is done. There was no alert or metric to watch, so only the device''s own state was checked.","created_at":"2026-12-30T09:02:59.020272Z","updated_at":"2026-12-30T09:03:01.785439Z","asked_by":"alice","run_id":"","incident_id":"","undoes":"","plan":[{"id":"1","action":"kubernetes.scale","device":"prod","arguments":{"namespace":"shop-2","name":"cart","kind":"deployment","replicas":2},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""}],"remaining":[],"current":null,"strategy":null,"failure":null,"not_before":null,"awaiting":[],"done":[{"step":{"id":"1","action":"kubernetes.scale","device":"prod","arguments":{"namespace":"shop-2","name":"cart","kind":"deployment","replicas":2},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""},"change":{"step":"1","action":"kubernetes.scale","digest":"15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0","device":"prod","arguments":{"namespace":"shop-2","name":"cart","kind":"deployment","replicas":2},"target":"shop-2/deployment/cart","summary":"Scale deployment shop-2/cart from 1 to 2 replicas","before":{"autoscaler":"none","replicas":1,"pods":"ready"},"undo":{"action":"kubernetes.scale","arguments":{"kind":"deployment","namespace":"shop-2","name":"cart","replicas":1}},"undo_summary":"kubernetes.scale kind=deployment namespace=shop-2 name=cart replicas=1","requires":["autoscaler is \"none\""],"strategies":["api"]},"changed":true,"outputs":{"previous":1}}],"attempts":[{"step":"1","device":"prod","strategy":"api","outcome":"done","observed":"It reported success. The postcondition holds.","started_at":"2026-12-30T09:03:00.831906Z","seconds":0.752,"outputs":{"previous":1},"screenshots":[]}],"doubted":[],"replans":[],"spend":null,"foreseen":[],"receipts":[],"warnings":[],"use_model":true,"watch":null,"verification":{"verdict":"unwatched","detail":"There was no alert or metric to watch, so only the device''s own state was checked.","since":"2026-12-30T09:03:01.775393Z","checked_at":"2026-12-30T09:03:01.775393Z"}}');
INSERT INTO "fixes" VALUES('ef7a93edebef','waiting','','','','2026-12-30 09:03:02.249247','vm-26e5f55e','','/home/alice/.housecall/housecall.yaml','750127dfa706e2794f5cd8bef3f99593ecc9fbc0e8c5f87d548d281c2646404b','{"version":1,"id":"ef7a93edebef","task":"kubernetes.scale namespace=shop-3 name=cart replicas=2","status":"waiting","reason":"It needs an approval.","created_at":"2026-12-30T09:03:02.249247Z","updated_at":"2026-12-30T09:03:02.574533Z","asked_by":"alice","run_id":"","incident_id":"","undoes":"","plan":[{"id":"1","action":"kubernetes.scale","device":"prod","arguments":{"namespace":"shop-3","name":"cart","kind":"deployment","replicas":2},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""}],"remaining":[{"id":"1","action":"kubernetes.scale","device":"prod","arguments":{"namespace":"shop-3","name":"cart","kind":"deployment","replicas":2},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""}],"current":null,"strategy":null,"failure":null,"not_before":null,"awaiting":[{"step":"1","action":"kubernetes.scale","digest":"15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0","device":"prod","arguments":{"namespace":"shop-3","name":"cart","kind":"deployment","replicas":2},"target":"shop-3/deployment/cart","summary":"Scale deployment shop-3/cart from 1 to 2 replicas","before":{"autoscaler":"none","replicas":1,"pods":"ready"},"undo":{"action":"kubernetes.scale","arguments":{"kind":"deployment","namespace":"shop-3","name":"cart","replicas":1}},"undo_summary":"kubernetes.scale kind=deployment namespace=shop-3 name=cart replicas=1","requires":["autoscaler is \"none\""],"strategies":["api"]}],"done":[],"attempts":[],"doubted":[],"replans":[],"spend":null,"foreseen":[],"receipts":[],"warnings":[],"use_model":true,"watch":null,"verification":null}');
CREATE TABLE guard_decisions (
	number INTEGER NOT NULL, 
	fix_id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_guard_decisions PRIMARY KEY (number)
);
INSERT INTO "guard_decisions" VALUES(1,'df48d6b253ed','2026-12-30 09:02:59.765289','{"version":1,"fix_id":"df48d6b253ed","verdict":"approved","by":"alice","at":"2026-12-30T09:02:59.765289Z","expires_at":"2026-12-30T09:17:59.765289Z","reason":"","changes":[{"step":"1","action":"kubernetes.scale","digest":"15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0","device":"prod","arguments":{"namespace":"shop-2","name":"cart","kind":"deployment","replicas":2},"target":"shop-2/deployment/cart","summary":"Scale deployment shop-2/cart from 1 to 2 replicas","before":{"autoscaler":"none","replicas":1,"pods":"ready"},"undo":{"action":"kubernetes.scale","arguments":{"kind":"deployment","namespace":"shop-2","name":"cart","replicas":1}},"undo_summary":"kubernetes.scale kind=deployment namespace=shop-2 name=cart replicas=1","requires":["autoscaler is \"none\""],"strategies":["api"]}],"since":0,"repeated":false}');
CREATE TABLE guard_screenshots (
	id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	png BLOB NOT NULL, 
	CONSTRAINT pk_guard_screenshots PRIMARY KEY (id)
);
CREATE TABLE guard_sendings (
	number INTEGER NOT NULL, 
	fix_id TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	held_until DATETIME NOT NULL, 
	unsettled BOOLEAN NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_guard_sendings PRIMARY KEY (number)
);
INSERT INTO "guard_sendings" VALUES(1,'df48d6b253ed','2026-12-30 09:03:00.831906','2026-12-30 09:03:01.785439',0,'{"version":1,"fix_id":"df48d6b253ed","number":0,"change":{"step":"1","action":"kubernetes.scale","digest":"15e610ef798cf56ee04f39b9794a3edc9ccf68a494d69d2a34bf94eb14bba4f0","device":"prod","arguments":{"namespace":"shop-2","name":"cart","kind":"deployment","replicas":2},"target":"shop-2/deployment/cart","summary":"Scale deployment shop-2/cart from 1 to 2 replicas","before":{"autoscaler":"none","replicas":1,"pods":"ready"},"undo":{"action":"kubernetes.scale","arguments":{"kind":"deployment","namespace":"shop-2","name":"cart","replicas":1}},"undo_summary":"kubernetes.scale kind=deployment namespace=shop-2 name=cart replicas=1","requires":["autoscaler is \"none\""],"strategies":["api"]},"strategy":"api","approved_by":"alice","started_at":"2026-12-30T09:03:00.831906Z","quiet_at":"2026-12-30T09:08:30.831906Z","held_until":"2026-12-30T09:03:01.785439Z","if_unchanged":"no_effect","attempt":{"step":"1","device":"prod","strategy":"api","outcome":"done","observed":"It reported success. The postcondition holds.","started_at":"2026-12-30T09:03:00.831906Z","seconds":0.752,"outputs":{"previous":1},"screenshots":[]},"after":{"autoscaler":"none","replicas":2,"pods":"ready"},"completes":[],"unlocked_by":""}');
CREATE TABLE guard_stops (
	scope TEXT NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_guard_stops PRIMARY KEY (scope)
);
CREATE TABLE incidents (
	id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	title TEXT NOT NULL, 
	services TEXT NOT NULL, 
	component TEXT, 
	noise TEXT NOT NULL, 
	severity TEXT NOT NULL, 
	cluster TEXT NOT NULL, 
	opened_at DATETIME NOT NULL, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	resolved_at DATETIME, 
	alert_count INTEGER NOT NULL, 
	firing_count INTEGER NOT NULL, 
	merged_into TEXT, 
	run_id TEXT, 
	diagnosed_at DATETIME, 
	first_diagnosed_at DATETIME, 
	verdict TEXT, 
	summary TEXT NOT NULL, 
	problem TEXT NOT NULL, 
	feedback TEXT NOT NULL, 
	revision INTEGER NOT NULL, 
	due_at DATETIME, 
	announce_at DATETIME, 
	words TEXT NOT NULL, 
	memory TEXT NOT NULL, 
	CONSTRAINT pk_incidents PRIMARY KEY (id)
);
CREATE TABLE journal (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	incident_id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	kind TEXT NOT NULL, 
	text TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	other_id TEXT, 
	notifies BOOLEAN NOT NULL
);
CREATE TABLE lessons (
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_lessons PRIMARY KEY (number)
);
CREATE TABLE memory_rankers (
	space TEXT NOT NULL, 
	version INTEGER NOT NULL, 
	trained_at DATETIME NOT NULL, 
	weights TEXT NOT NULL, 
	CONSTRAINT pk_memory_rankers PRIMARY KEY (space, version)
);
CREATE TABLE memory_receipts (
	id TEXT NOT NULL, 
	space TEXT NOT NULL, 
	issued_at DATETIME NOT NULL, 
	task TEXT NOT NULL, 
	run INTEGER NOT NULL, 
	producer TEXT NOT NULL, 
	consumer TEXT NOT NULL, 
	branch TEXT NOT NULL, 
	utility DOUBLE, 
	layout INTEGER NOT NULL, 
	features BLOB NOT NULL, 
	CONSTRAINT pk_memory_receipts PRIMARY KEY (id)
);
CREATE TABLE memory_runs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	space TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	success BOOLEAN NOT NULL, 
	length INTEGER NOT NULL, 
	task TEXT NOT NULL, 
	CONSTRAINT uq_memory_runs_space UNIQUE (space, digest)
);
INSERT INTO "memory_runs" VALUES(1,'default','f70be5381dbe422e2a52dbb158ecd0d2',1,2,'Fix: kubernetes.scale namespace=shop-2 name=cart replicas=2');
INSERT INTO "memory_runs" VALUES(2,'default','6fc6793cb2a931ae1b7a9e686642139e',1,2,'kubernetes.scale on prod');
CREATE TABLE memory_sources (
	number INTEGER NOT NULL, 
	space TEXT NOT NULL, 
	id TEXT NOT NULL, 
	producer TEXT NOT NULL, 
	run INTEGER NOT NULL, 
	added_at DATETIME NOT NULL, 
	CONSTRAINT pk_memory_sources PRIMARY KEY (number), 
	CONSTRAINT uq_memory_sources_space UNIQUE (space, id, producer), 
	CONSTRAINT fk_memory_sources_run FOREIGN KEY(run) REFERENCES memory_runs (number) ON DELETE CASCADE
);
INSERT INTO "memory_sources" VALUES(1,'default','fix-df48d6b253ed','housecall',1,'2026-12-30 09:03:01.832150');
INSERT INTO "memory_sources" VALUES(2,'default','fix-df48d6b253ed.1','housecall',2,'2026-12-30 09:03:01.832150');
CREATE TABLE memory_spaces (
	name TEXT NOT NULL, 
	stamp TEXT NOT NULL, 
	CONSTRAINT pk_memory_spaces PRIMARY KEY (name)
);
INSERT INTO "memory_spaces" VALUES('default','b4274d47aa30e577');
CREATE TABLE memory_standings (
	space TEXT NOT NULL, 
	role TEXT NOT NULL, 
	name TEXT NOT NULL, 
	reports INTEGER NOT NULL, 
	weight DOUBLE NOT NULL, 
	total DOUBLE NOT NULL, 
	updated_at DATETIME NOT NULL, 
	CONSTRAINT pk_memory_standings PRIMARY KEY (space, role, name)
);
CREATE TABLE memory_steps (
	run INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	observation TEXT NOT NULL, 
	action TEXT NOT NULL, 
	CONSTRAINT pk_memory_steps PRIMARY KEY (run, position), 
	CONSTRAINT fk_memory_steps_run FOREIGN KEY(run) REFERENCES memory_runs (number) ON DELETE CASCADE
);
INSERT INTO "memory_steps" VALUES(1,0,'not started','try kubernetes.scale by api on prod');
INSERT INTO "memory_steps" VALUES(1,1,'done at 2026-12-30T09:03:00.831906+00:00: It reported success. The postcondition holds.','finish');
INSERT INTO "memory_steps" VALUES(2,0,'not started','try kubernetes.scale by api on prod');
INSERT INTO "memory_steps" VALUES(2,1,'done at 2026-12-30T09:03:00.831906+00:00: It reported success. The postcondition holds.','finish');
CREATE TABLE memory_vectors (
	run INTEGER NOT NULL, 
	embedder TEXT NOT NULL, 
	vectors BLOB NOT NULL, 
	CONSTRAINT pk_memory_vectors PRIMARY KEY (run, embedder), 
	CONSTRAINT fk_memory_vectors_run FOREIGN KEY(run) REFERENCES memory_runs (number) ON DELETE CASCADE
);
CREATE TABLE model_calls (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	time DATETIME NOT NULL, 
	run_id TEXT NOT NULL, 
	allowance TEXT NOT NULL, 
	reuse TEXT, 
	purpose TEXT NOT NULL, 
	model TEXT NOT NULL, 
	url TEXT NOT NULL, 
	local BOOLEAN NOT NULL, 
	outcome TEXT NOT NULL, 
	calls INTEGER NOT NULL, 
	input_tokens INTEGER NOT NULL, 
	output_tokens INTEGER NOT NULL, 
	dollars DOUBLE NOT NULL, 
	seconds DOUBLE NOT NULL, 
	problem TEXT NOT NULL, 
	sent TEXT NOT NULL, 
	received TEXT NOT NULL, 
	CONSTRAINT pk_model_calls PRIMARY KEY (number), 
	CONSTRAINT uq_model_calls_id UNIQUE (id)
);
CREATE TABLE outbox (
	number INTEGER NOT NULL, 
	channel TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	notifies BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	state TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	problem TEXT NOT NULL, 
	content TEXT NOT NULL, 
	CONSTRAINT pk_outbox PRIMARY KEY (number), 
	CONSTRAINT uq_outbox_channel UNIQUE (channel, "key")
);
CREATE TABLE outbox_channels (
	name TEXT NOT NULL, 
	cursor INTEGER NOT NULL, 
	ready_at DATETIME NOT NULL, 
	failures INTEGER NOT NULL, 
	CONSTRAINT pk_outbox_channels PRIMARY KEY (name)
);
CREATE TABLE outbox_threads (
	channel TEXT NOT NULL, 
	incident_id TEXT NOT NULL, 
	follows TEXT NOT NULL, 
	handle TEXT NOT NULL, 
	ended_at DATETIME, 
	CONSTRAINT pk_outbox_threads PRIMARY KEY (channel, incident_id)
);
CREATE TABLE passage_vectors (
	document_id TEXT NOT NULL, 
	embedder TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	vectors BLOB NOT NULL, 
	CONSTRAINT pk_passage_vectors PRIMARY KEY (document_id, embedder), 
	CONSTRAINT fk_passage_vectors_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE
);
CREATE TABLE passages (
	document_id TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	heading TEXT NOT NULL, 
	line INTEGER NOT NULL, 
	text TEXT NOT NULL, 
	CONSTRAINT pk_passages PRIMARY KEY (document_id, position), 
	CONSTRAINT fk_passages_document_id FOREIGN KEY(document_id) REFERENCES documents (id) ON DELETE CASCADE
);
CREATE TABLE rollouts (
	"key" TEXT NOT NULL, 
	asked_at DATETIME NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_rollouts PRIMARY KEY ("key")
);
CREATE TABLE routing_policies (
	number INTEGER NOT NULL, 
	installed_at DATETIME NOT NULL, 
	origin TEXT NOT NULL, 
	active BOOLEAN NOT NULL, 
	data BLOB NOT NULL, 
	CONSTRAINT pk_routing_policies PRIMARY KEY (number)
);
CREATE TABLE routing_workflows (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	change INTEGER NOT NULL, 
	time DATETIME NOT NULL, 
	run_id TEXT NOT NULL, 
	task TEXT NOT NULL, 
	asked TEXT NOT NULL, 
	about TEXT NOT NULL, 
	claim TEXT NOT NULL, 
	model TEXT NOT NULL, 
	trial BOOLEAN NOT NULL, 
	verdict TEXT, 
	judged_by TEXT NOT NULL, 
	correction TEXT NOT NULL, 
	dollars DOUBLE NOT NULL, 
	best TEXT NOT NULL, 
	best_dollars DOUBLE NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_routing_workflows PRIMARY KEY (number), 
	CONSTRAINT uq_routing_workflows_id UNIQUE (id)
);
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
	by_service BOOLEAN DEFAULT 0 NOT NULL, 
	title TEXT DEFAULT '' NOT NULL, 
	CONSTRAINT pk_runs PRIMARY KEY (number), 
	CONSTRAINT uq_runs_id UNIQUE (id)
);
CREATE TABLE schedules (
	name TEXT NOT NULL, 
	fired_at DATETIME NOT NULL, 
	CONSTRAINT pk_schedules PRIMARY KEY (name)
);
CREATE TABLE sessions (
	digest TEXT NOT NULL, 
	voucher TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_sessions PRIMARY KEY (digest)
);
CREATE TABLE skill_proposals (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	skill TEXT NOT NULL, 
	status TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_skill_proposals PRIMARY KEY (number), 
	CONSTRAINT uq_skill_proposals_id UNIQUE (id)
);
CREATE TABLE skill_sightings (
	"key" TEXT NOT NULL, 
	seen_at DATETIME NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_skill_sightings PRIMARY KEY ("key")
);
CREATE TABLE skill_versions (
	skill TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_skill_versions PRIMARY KEY (skill, number)
);
CREATE TABLE tallies (
	kind TEXT NOT NULL, 
	day DATE NOT NULL, 
	name TEXT NOT NULL, 
	amount INTEGER NOT NULL, 
	CONSTRAINT pk_tallies PRIMARY KEY (kind, day, name)
);
CREATE TABLE tokens (
	digest TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	expires_at DATETIME, 
	revoked_at DATETIME, 
	used_at DATETIME, 
	spaces TEXT DEFAULT 'default' NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (digest)
);
CREATE TABLE untriaged (
	number INTEGER NOT NULL, 
	episode_id TEXT NOT NULL, 
	CONSTRAINT pk_untriaged PRIMARY KEY (number)
);
CREATE TABLE workers (
	id TEXT NOT NULL, 
	host TEXT NOT NULL, 
	release TEXT NOT NULL, 
	process TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	seen_at DATETIME NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (id)
);
CREATE INDEX ix_sessions_expires_at ON sessions (expires_at);
CREATE INDEX ix_audit_time ON audit (time);
CREATE INDEX ix_corrections_run_id ON corrections (run_id);
CREATE INDEX ix_fixes_incident_id ON fixes (incident_id);
CREATE INDEX ix_fixes_created_at ON fixes (created_at);
CREATE INDEX ix_fixes_status ON fixes (status);
CREATE INDEX ix_fixes_undoes ON fixes (undoes);
CREATE INDEX ix_fixes_run_id ON fixes (run_id);
CREATE INDEX ix_guard_decisions_created_at ON guard_decisions (created_at);
CREATE INDEX ix_guard_decisions_fix_id ON guard_decisions (fix_id);
CREATE INDEX ix_guard_sendings_started_at ON guard_sendings (started_at);
CREATE INDEX ix_guard_sendings_fix_id ON guard_sendings (fix_id);
CREATE INDEX ix_guard_sendings_held_until ON guard_sendings (held_until);
CREATE INDEX ix_guard_sendings_unsettled ON guard_sendings (unsettled);
CREATE INDEX ix_guard_screenshots_created_at ON guard_screenshots (created_at);
CREATE INDEX ix_episodes_heard_at ON episodes (status, heard_at);
CREATE INDEX ix_episodes_number ON episodes (number);
CREATE INDEX ix_episodes_status ON episodes (status, number);
CREATE INDEX ix_episodes_incident_id ON episodes (incident_id, number, status);
CREATE INDEX ix_episodes_series ON episodes (series, started_at);
CREATE INDEX ix_episodes_service ON episodes (service, number, status, name);
CREATE INDEX ix_episodes_name ON episodes (name, number, status);
CREATE INDEX ix_incidents_merged_into ON incidents (merged_into);
CREATE INDEX ix_incidents_announce_at ON incidents (announce_at);
CREATE INDEX ix_incidents_status ON incidents (status, opened_at, id, words);
CREATE INDEX ix_incidents_created_at ON incidents (created_at);
CREATE INDEX ix_incidents_updated_at ON incidents (status, updated_at);
CREATE INDEX ix_incidents_due_at ON incidents (due_at);
CREATE INDEX ix_incidents_run_id ON incidents (run_id);
CREATE INDEX ix_incidents_resolved_at ON incidents (resolved_at);
CREATE INDEX ix_journal_incident_id ON journal (incident_id);
CREATE INDEX ix_journal_kind ON journal (kind, time);
CREATE INDEX ix_call_graphs_created_at ON call_graphs (created_at);
CREATE INDEX ix_model_calls_time ON model_calls (time);
CREATE INDEX ix_model_calls_allowance ON model_calls (allowance);
CREATE INDEX ix_model_calls_run_id ON model_calls (run_id);
CREATE INDEX ix_model_calls_reuse ON model_calls (reuse);
CREATE INDEX ix_outbox_created_at ON outbox (created_at);
CREATE INDEX ix_outbox_state ON outbox (state);
CREATE INDEX ix_outbox_threads_follows ON outbox_threads (follows);
CREATE INDEX ix_memory_receipts_settled ON memory_receipts (space, issued_at) WHERE utility IS NOT NULL;
CREATE INDEX ix_memory_receipts_open ON memory_receipts (space, issued_at) WHERE utility IS NULL;
CREATE INDEX ix_routing_workflows_asked ON routing_workflows (asked);
CREATE INDEX ix_routing_workflows_time ON routing_workflows (time);
CREATE INDEX ix_routing_workflows_run_id ON routing_workflows (run_id);
CREATE INDEX ix_routing_workflows_task ON routing_workflows (task);
CREATE INDEX ix_routing_workflows_about ON routing_workflows (about);
CREATE INDEX ix_routing_workflows_change ON routing_workflows (change, verdict, correction);
CREATE INDEX ix_runs_created_at ON runs (created_at);
CREATE INDEX ix_runs_by_service ON runs (by_service, created_at);
CREATE INDEX ix_runs_scene ON runs (scene, number);
CREATE INDEX ix_changes_time ON changes (time);
CREATE INDEX ix_findings_scope ON findings (scope);
CREATE INDEX ix_findings_listing ON findings (shelf, wakes_at, severity, due_at, component, id);
CREATE INDEX ix_skill_proposals_status ON skill_proposals (status);
CREATE INDEX ix_skill_proposals_topic ON skill_proposals (topic);
CREATE INDEX ix_control_sessions_ended ON control_sessions (ended);
CREATE INDEX ix_control_sessions_created_at ON control_sessions (created_at);
CREATE INDEX ix_control_knobs_quiet_at ON control_knobs (quiet_at);
CREATE INDEX ix_control_knobs_held ON control_knobs (held);
CREATE INDEX ix_exchanges_run_id ON exchanges (run_id);
CREATE INDEX ix_memory_sources_run ON memory_sources (run);
CREATE INDEX ix_memory_sources_added_at ON memory_sources (added_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memory_runs',2);
COMMIT;
