-- Fixes, approvals and the memory. Every later release must open it, so never edit this file.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0020');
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
INSERT INTO "audit" VALUES(1,'2026-12-30 03:23:11.175022','ada','fix.start','d51c33caaad0','app.deploy service=cart version=v1','');
INSERT INTO "audit" VALUES(2,'2026-12-30 03:23:11.361189','bo','fix.approve','d51c33caaad0','[575d7a2ecfbfb0d123c3db4841dd4181, until 2026-12-30T03:38:11Z] app.deploy of service/cart on prod: {"service": "cart", "version": "v1"}','');
INSERT INTO "audit" VALUES(3,'2026-12-30 03:23:11.518373','housecall','change.send','d51c33caaad0','[by api, approved by bo] app.deploy of service/cart on prod: {"service": "cart", "version": "v1"}','');
INSERT INTO "audit" VALUES(4,'2026-12-30 03:23:11.551108','housecall','change.done','d51c33caaad0','app.deploy of service/cart on prod, by api: It reported success. The postcondition holds.','');
INSERT INTO "audit" VALUES(5,'2026-12-30 03:23:11.577308','housecall','fix.succeeded','d51c33caaad0','Every step is done. There was no alert or metric to watch, so only the device''s own state was checked.','');
INSERT INTO "audit" VALUES(6,'2026-12-30 03:23:11.703337','ada','fix.start','693407505931','app.deploy service=price version=v6','');
INSERT INTO "audit" VALUES(7,'2026-12-30 03:23:11.815407','bo','changes.stop','','Sale','');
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
INSERT INTO "fixes" VALUES('d51c33caaad0','succeeded','','','','2026-12-30 03:23:11.175022','','','/var/lib/housecall/housecall.yaml','9e839d9e7210f8d17cc9937b0f932d46a62617a9c12a98fc00ac7b323f0862dd','{"version":1,"id":"d51c33caaad0","task":"app.deploy service=cart version=v1","status":"succeeded","reason":"Every step is done. There was no alert or metric to watch, so only the device''s own state was checked.","created_at":"2026-12-30T03:23:11.175022Z","updated_at":"2026-12-30T03:23:11.577308Z","asked_by":"ada","run_id":"","incident_id":"","undoes":"","plan":[{"id":"1","action":"app.deploy","device":"prod","arguments":{"service":"cart","version":"v1"},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""}],"remaining":[],"current":null,"strategy":null,"failure":null,"not_before":null,"awaiting":[],"done":[{"step":{"id":"1","action":"app.deploy","device":"prod","arguments":{"service":"cart","version":"v1"},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""},"change":{"step":"1","action":"app.deploy","digest":"edd0064e4fb3a189eac03229cef31f7918ff69cb61039fea5f454aacc52996fe","device":"prod","arguments":{"service":"cart","version":"v1"},"target":"service/cart","summary":"Replace cart v2 with v1","before":{"version":"v2"},"undo":{"action":"app.deploy","arguments":{"service":"cart","version":"v2"}},"undo_summary":"app.deploy service=cart version=v2","requires":[],"strategies":["api"]},"changed":true,"outputs":{}}],"attempts":[{"step":"1","device":"prod","strategy":"api","outcome":"done","observed":"It reported success. The postcondition holds.","started_at":"2026-12-30T03:23:11.518373Z","seconds":0.033,"outputs":{},"screenshots":[]}],"doubted":[],"replans":[],"spend":null,"foreseen":[],"receipts":[],"warnings":[],"use_model":true,"watch":null,"verification":{"verdict":"unwatched","detail":"There was no alert or metric to watch, so only the device''s own state was checked.","since":"2026-12-30T03:23:11.575435Z","checked_at":"2026-12-30T03:23:11.575435Z"}}');
INSERT INTO "fixes" VALUES('693407505931','waiting','','','','2026-12-30 03:23:11.703337','','','/var/lib/housecall/housecall.yaml','9e839d9e7210f8d17cc9937b0f932d46a62617a9c12a98fc00ac7b323f0862dd','{"version":1,"id":"693407505931","task":"app.deploy service=price version=v6","status":"waiting","reason":"It needs an approval.","created_at":"2026-12-30T03:23:11.703337Z","updated_at":"2026-12-30T03:23:11.795118Z","asked_by":"ada","run_id":"","incident_id":"","undoes":"","plan":[{"id":"1","action":"app.deploy","device":"prod","arguments":{"service":"price","version":"v6"},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""}],"remaining":[{"id":"1","action":"app.deploy","device":"prod","arguments":{"service":"price","version":"v6"},"devices":[],"expects":{},"replaces":"","why":"","role":"","serves":""}],"current":null,"strategy":null,"failure":null,"not_before":null,"awaiting":[{"step":"1","action":"app.deploy","digest":"edd0064e4fb3a189eac03229cef31f7918ff69cb61039fea5f454aacc52996fe","device":"prod","arguments":{"service":"price","version":"v6"},"target":"service/price","summary":"Replace price v7 with v6","before":{"version":"v7"},"undo":{"action":"app.deploy","arguments":{"service":"price","version":"v7"}},"undo_summary":"app.deploy service=price version=v7","requires":[],"strategies":["api"]}],"done":[],"attempts":[],"doubted":[],"replans":[],"spend":null,"foreseen":[],"receipts":[],"warnings":[],"use_model":true,"watch":null,"verification":null}');
CREATE TABLE guard_decisions (
	number INTEGER NOT NULL, 
	fix_id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_guard_decisions PRIMARY KEY (number)
);
INSERT INTO "guard_decisions" VALUES(1,'d51c33caaad0','2026-12-30 03:23:11.361189','{"version":1,"fix_id":"d51c33caaad0","verdict":"approved","by":"bo","at":"2026-12-30T03:23:11.361189Z","expires_at":"2026-12-30T03:38:11.361189Z","reason":"","changes":[{"step":"1","action":"app.deploy","digest":"edd0064e4fb3a189eac03229cef31f7918ff69cb61039fea5f454aacc52996fe","device":"prod","arguments":{"service":"cart","version":"v1"},"target":"service/cart","summary":"Replace cart v2 with v1","before":{"version":"v2"},"undo":{"action":"app.deploy","arguments":{"service":"cart","version":"v2"}},"undo_summary":"app.deploy service=cart version=v2","requires":[],"strategies":["api"]}],"since":0,"repeated":false}');
CREATE TABLE guard_screenshots (
	id TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	png BLOB NOT NULL, 
	CONSTRAINT pk_guard_screenshots PRIMARY KEY (id)
);
INSERT INTO "guard_screenshots" VALUES('0f4636c78f65d3639ece5a064b5ae753','2026-12-30 03:23:11.815407',X'89504E47');
CREATE TABLE guard_sendings (
	number INTEGER NOT NULL, 
	fix_id TEXT NOT NULL, 
	started_at DATETIME NOT NULL, 
	held_until DATETIME NOT NULL, 
	unsettled BOOLEAN NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_guard_sendings PRIMARY KEY (number)
);
INSERT INTO "guard_sendings" VALUES(1,'d51c33caaad0','2026-12-30 03:23:11.518373','2026-12-30 03:23:11.577308',0,'{"version":1,"fix_id":"d51c33caaad0","number":0,"change":{"step":"1","action":"app.deploy","digest":"edd0064e4fb3a189eac03229cef31f7918ff69cb61039fea5f454aacc52996fe","device":"prod","arguments":{"service":"cart","version":"v1"},"target":"service/cart","summary":"Replace cart v2 with v1","before":{"version":"v2"},"undo":{"action":"app.deploy","arguments":{"service":"cart","version":"v2"}},"undo_summary":"app.deploy service=cart version=v2","requires":[],"strategies":["api"]},"strategy":"api","approved_by":"bo","started_at":"2026-12-30T03:23:11.518373Z","quiet_at":"2026-12-30T03:27:11.528373Z","held_until":"2026-12-30T03:23:11.577308Z","if_unchanged":"no_effect","attempt":{"step":"1","device":"prod","strategy":"api","outcome":"done","observed":"It reported success. The postcondition holds.","started_at":"2026-12-30T03:23:11.518373Z","seconds":0.033,"outputs":{},"screenshots":[]},"after":{"version":"v1"},"completes":[],"unlocked_by":""}');
CREATE TABLE guard_stops (
	scope TEXT NOT NULL, 
	record TEXT NOT NULL, 
	CONSTRAINT pk_guard_stops PRIMARY KEY (scope)
);
INSERT INTO "guard_stops" VALUES('*','{"version":1,"by":"bo","reason":"Sale","at":"2026-12-30T03:23:11.815407Z"}');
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
INSERT INTO "memory_rankers" VALUES('team',1,'2026-12-30 03:23:11.815407','{"kind": "trained", "layout": 3, "outcomes": 7499, "means": [0.00024261678370758456, 0.9440495183959391, 0.01225508643970726, -6.03550578172554e-05, 0.00015275338465665827, 0.0, 0.6539404639873143, 1.8669941007558433, 0.11012292246466272, 2.8347436792930933, 1.541157141099343, 0.5487482543870288, 4.360314708627817, 4.53309518748211, 2.5753502855938044, 0.011245581171765839, 1.6087920929626045, 1.8858221511488549, 0.36898253100413386, 0.5290637770629172, 0.7233371506620843, 0.6515602122916271, 0.5164110880145901, 0.6945470095744871, 0.8409186041161193, 0.8086840308410818, 0.7049574744796369, 0.4585075727948957, 0.6503248363216649, 0.4765861480871762, 0.3539385443064257, 0.5607061208363516, 0.7381935309713595, 0.688428068160216, 0.5449208824721825, 0.11881584211228163, 0.4456291692461215, 0.7176112382054122, 0.7523669822643019, 0.09372138579832202, 0.05014890899074715, 0.2475263389059187, 0.26965234181975345, 0.20443392724716786, 0.3025247823545847, 0.07451438070225833, 0.4838689609414213, 0.1721757123509333, 0.10525848080927824, 0.08095524058586472, 0.2447437472419908, 0.1926585552707992, 0.18435642519695772, 0.17603239892620048, 0.09045650713331525, 0.7989945373053169, 0.34595130611887165], "deviations": [0.05, 0.11112054192976142, 0.09167220194875274, 0.05, 0.05, 1000000.0, 0.1098094473107907, 0.9493323044047673, 0.0874231155731807, 0.2850967323622724, 0.9144190148006351, 0.5787897334827173, 1.21567032327151, 0.4979198857993497, 0.5918016343400746, 0.5233106387778712, 0.9847935502387186, 0.819727977306261, 0.48252919374680675, 0.2535751051527, 0.1710861452582011, 0.21035768288254578, 0.2359614083576261, 0.2522400010263366, 0.15318384486303768, 0.2048801366076634, 0.26614595281632875, 0.2781771787290797, 0.33010290217058236, 0.29636056631648083, 0.26115175831659526, 0.13052629179873682, 0.1183363860106829, 0.17277040540003927, 0.19548443745678282, 0.3235716887730077, 0.31329725837257977, 0.4048218108230776, 0.4316374708743711, 0.17020065204114748, 0.1173143845001581, 0.20616200399668094, 0.2995636727058486, 0.21278900159821548, 0.3568701597309912, 0.13964354089987574, 0.4529521212469398, 0.2100041382911749, 0.1984793451295717, 0.16791541945645586, 0.31435053188055995, 0.3381619073260056, 0.1408654897363889, 0.23904064827535607, 0.19195272363917756, 0.9504993528422022, 0.6425365602561102], "model": {"kind": "linear", "weights": [0.08723288557642657, 0.009524114325700422, 0.006851511782870102, 0.26632072351910824, 0.0, 0.0, -0.00530270069644991, -0.0400381817527272, 0.006660556866613331, 0.0, 0.0, 0.09881316497253399, 0.14791073409478916, 0.08749017887224142, -0.04563958830826566, -0.05161288006257676, 0.04411876034868853, -0.20884409616725824, -0.07578316231927998, 0.005314985287102433, 0.004027616278144148, -0.056778154034884475, -0.02792147367054164, -0.0661387512609477, -0.030846338345015496, 0.12580721956766258, -0.07483474291360774, 0.006334291317549851, -0.0034625117890776432, 0.003097164177646204, -0.040975270463695826, -0.034662370319553756, -0.014588628657720426, 0.03185193024640351, 0.010849891921104372, -0.033931514367690783, 0.17914919888782532, 0.11086663631674426, 0.11394223507721972, -0.10591189304063164, -0.02958814882437907, 0.1670154005708447, -0.13179766807353313, 0.23078542651068512, 0.002928696344440214, 0.18239467984853827, 0.023703059420424825, -0.03118053220568964, -0.27921101389457315, -0.23825675913432878, -0.44646223839635085, -0.11295253690101728, 0.11625644643035397, 0.07411395168838245, 0.1143263665029115, -0.002032150190794994, -0.06390215248410787]}, "centre": 5.290758270975812e-05, "spread": 1.00911062610399, "floor": 0}');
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
INSERT INTO "memory_receipts" VALUES('87f118b65be1867d5bca94f7','team','2026-12-30 03:23:11.859788','ac26477d16667663',3,'agent','','',1.0,3,X'00000000000000000000000000000000000000000000000024FC7B3F00000000000000001872B13F00000000000000000000803F549F8C3F000000000000000000000000000000000000803FFFFF7F3FFFFF7F3F0000803F0000803F0000000000000000000000000000000000000000000000000000000000000000AAAAAA3EAAAAAA3E0000803F0000403F0000803F0000803F000000000000803F000000000000008000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000803F00000000000000000000000000000000');
CREATE TABLE memory_runs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	space TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	success BOOLEAN NOT NULL, 
	length INTEGER NOT NULL, 
	task TEXT NOT NULL, 
	CONSTRAINT uq_memory_runs_space UNIQUE (space, digest)
);
INSERT INTO "memory_runs" VALUES(1,'default','be24ccea58dcda496f027d09661331d8',1,2,'Fix: app.deploy service=cart version=v1');
INSERT INTO "memory_runs" VALUES(2,'default','35d73c8f9a64a702680ec7e10b629865',1,2,'app.deploy on prod');
INSERT INTO "memory_runs" VALUES(3,'team','fbc1a70e38fe92546f50ebc070484520',1,1,'Free disk space');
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
INSERT INTO "memory_sources" VALUES(1,'default','fix-d51c33caaad0','housecall',1,'2026-12-30 03:23:11.592418');
INSERT INTO "memory_sources" VALUES(2,'default','fix-d51c33caaad0.1','housecall',2,'2026-12-30 03:23:11.592418');
INSERT INTO "memory_sources" VALUES(3,'team','disk','agent',3,'2026-12-30 03:23:11.825473');
CREATE TABLE memory_spaces (
	name TEXT NOT NULL, 
	stamp TEXT NOT NULL, 
	CONSTRAINT pk_memory_spaces PRIMARY KEY (name)
);
INSERT INTO "memory_spaces" VALUES('default','8b98a42f0eb5a46d');
INSERT INTO "memory_spaces" VALUES('team','7aad983904caaacf');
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
INSERT INTO "memory_standings" VALUES('team','producer','agent',1,1.0,1.0,'2026-12-30 03:23:11.867565');
INSERT INTO "memory_standings" VALUES('team','consumer','',1,1.0,1.0,'2026-12-30 03:23:11.867565');
INSERT INTO "memory_standings" VALUES('team','run','3',1,1.0,1.0,'2026-12-30 03:23:11.867565');
CREATE TABLE memory_steps (
	run INTEGER NOT NULL, 
	position INTEGER NOT NULL, 
	observation TEXT NOT NULL, 
	action TEXT NOT NULL, 
	CONSTRAINT pk_memory_steps PRIMARY KEY (run, position), 
	CONSTRAINT fk_memory_steps_run FOREIGN KEY(run) REFERENCES memory_runs (number) ON DELETE CASCADE
);
INSERT INTO "memory_steps" VALUES(1,0,'not started','try app.deploy by api on prod');
INSERT INTO "memory_steps" VALUES(1,1,'done at 2026-12-30T03:23:11.518373+00:00: It reported success. The postcondition holds.','finish');
INSERT INTO "memory_steps" VALUES(2,0,'not started','try app.deploy by api on prod');
INSERT INTO "memory_steps" VALUES(2,1,'done at 2026-12-30T03:23:11.518373+00:00: It reported success. The postcondition holds.','finish');
INSERT INTO "memory_steps" VALUES(3,0,'full','logrotate');
CREATE TABLE memory_vectors (
	run INTEGER NOT NULL, 
	embedder TEXT NOT NULL, 
	vectors BLOB NOT NULL, 
	CONSTRAINT pk_memory_vectors PRIMARY KEY (run, embedder), 
	CONSTRAINT fk_memory_vectors_run FOREIGN KEY(run) REFERENCES memory_runs (number) ON DELETE CASCADE
);
INSERT INTO "memory_vectors" VALUES(3,'all-MiniLM-L6-v2@751bff3/1',X'7F00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000007F00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000007F0000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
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
CREATE INDEX ix_fixes_status ON fixes (status);
CREATE INDEX ix_fixes_undoes ON fixes (undoes);
CREATE INDEX ix_fixes_created_at ON fixes (created_at);
CREATE INDEX ix_fixes_run_id ON fixes (run_id);
CREATE INDEX ix_fixes_incident_id ON fixes (incident_id);
CREATE INDEX ix_guard_decisions_created_at ON guard_decisions (created_at);
CREATE INDEX ix_guard_decisions_fix_id ON guard_decisions (fix_id);
CREATE INDEX ix_guard_sendings_held_until ON guard_sendings (held_until);
CREATE INDEX ix_guard_sendings_fix_id ON guard_sendings (fix_id);
CREATE INDEX ix_guard_sendings_unsettled ON guard_sendings (unsettled);
CREATE INDEX ix_guard_sendings_started_at ON guard_sendings (started_at);
CREATE INDEX ix_guard_screenshots_created_at ON guard_screenshots (created_at);
CREATE INDEX ix_episodes_name ON episodes (name, number, status);
CREATE INDEX ix_episodes_heard_at ON episodes (status, heard_at);
CREATE INDEX ix_episodes_service ON episodes (service, number, status, name);
CREATE INDEX ix_episodes_number ON episodes (number);
CREATE INDEX ix_episodes_status ON episodes (status, number);
CREATE INDEX ix_episodes_series ON episodes (series, started_at);
CREATE INDEX ix_episodes_incident_id ON episodes (incident_id, number, status);
CREATE INDEX ix_incidents_updated_at ON incidents (status, updated_at);
CREATE INDEX ix_incidents_created_at ON incidents (created_at);
CREATE INDEX ix_incidents_announce_at ON incidents (announce_at);
CREATE INDEX ix_incidents_resolved_at ON incidents (resolved_at);
CREATE INDEX ix_incidents_run_id ON incidents (run_id);
CREATE INDEX ix_incidents_due_at ON incidents (due_at);
CREATE INDEX ix_incidents_status ON incidents (status, opened_at, id, words);
CREATE INDEX ix_incidents_merged_into ON incidents (merged_into);
CREATE INDEX ix_journal_incident_id ON journal (incident_id);
CREATE INDEX ix_journal_kind ON journal (kind, time);
CREATE INDEX ix_call_graphs_created_at ON call_graphs (created_at);
CREATE INDEX ix_model_calls_reuse ON model_calls (reuse);
CREATE INDEX ix_model_calls_time ON model_calls (time);
CREATE INDEX ix_model_calls_run_id ON model_calls (run_id);
CREATE INDEX ix_model_calls_allowance ON model_calls (allowance);
CREATE INDEX ix_outbox_state ON outbox (state);
CREATE INDEX ix_outbox_created_at ON outbox (created_at);
CREATE INDEX ix_outbox_threads_follows ON outbox_threads (follows);
CREATE INDEX ix_memory_receipts_settled ON memory_receipts (space, issued_at) WHERE utility IS NOT NULL;
CREATE INDEX ix_memory_receipts_open ON memory_receipts (space, issued_at) WHERE utility IS NULL;
CREATE INDEX ix_runs_scene ON runs (scene, number);
CREATE INDEX ix_runs_created_at ON runs (created_at);
CREATE INDEX ix_runs_by_service ON runs (by_service, created_at);
CREATE INDEX ix_changes_time ON changes (time);
CREATE INDEX ix_findings_listing ON findings (shelf, wakes_at, severity, due_at, component, id);
CREATE INDEX ix_findings_scope ON findings (scope);
CREATE INDEX ix_skill_proposals_status ON skill_proposals (status);
CREATE INDEX ix_skill_proposals_topic ON skill_proposals (topic);
CREATE INDEX ix_exchanges_run_id ON exchanges (run_id);
CREATE INDEX ix_memory_sources_run ON memory_sources (run);
CREATE INDEX ix_memory_sources_added_at ON memory_sources (added_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('memory_runs',3);
COMMIT;
