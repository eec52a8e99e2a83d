"""A real OpenSearch of one node."""

import json
import os
import pwd
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.servers.process import HOST, PLAIN, answers, free_ports, program, running

# The other modules and the optimising compiler only make it start later.
MODULES = {"transport-netty4", "mapper-extras"}
JAVA_OPTIONS = ["-Xms384m", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-AlwaysPreTouch"]


class OpenSearch:
    def __init__(self, url):
        self.url = url

    def call(self, method, path, body=None, **options):
        reply = httpx.request(method, self.url + path, json=body, timeout=120, **PLAIN, **options)
        assert reply.is_success, reply.text
        return reply.json()

    def load(self, index, documents, properties=None, shards=1):
        """Without `properties`, fields are mapped as OpenSearch sees fit: text, with a keyword beside it."""
        settings = {"number_of_shards": shards, "number_of_replicas": 0}
        self.call("PUT", f"/{index}", {"settings": settings, "mappings": {"properties": properties or {}}})
        self.add(index, documents)

    def add(self, index, documents):
        content = "".join(f'{{"create":{{}}}}\n{json.dumps(each)}\n' for each in documents)
        headers = {"Content-Type": "application/x-ndjson"}
        path = f"/{index}/_bulk?refresh=true&filter_path=errors,items.*.error"
        done = self.call("POST", path, content=content, headers=headers)
        assert not done["errors"], done["items"][0]


@contextmanager
def opensearch():
    """It refuses root and writes into its own folder, so it runs from a temporary copy, if need be as `nobody`."""
    installed = Path(program("opensearch")).resolve().parent.parent
    java = Path(os.environ.get("OPENSEARCH_JAVA_HOME") or installed.parent.parent / "lib" / "jvm")
    with tempfile.TemporaryDirectory(prefix="opensearch-") as name:
        folder, (port, transport) = Path(name), free_ports(2)
        home = _install(installed, java, folder)
        settings = {
            "network.host": HOST,
            "http.port": port,
            "transport.port": transport,
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": False,
        }
        (home / "config" / "opensearch.yml").write_text(json.dumps(settings))
        options = [*JAVA_OPTIONS, "-javaagent:agent/opensearch-agent.jar", f"-Djava.io.tmpdir={home / 'tmp'}"]
        (home / "config" / "jvm.options").write_text("\n".join(options))
        user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in [folder, *folder.rglob("*")]:
                os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
        environment = {"PATH": os.defpath, "OPENSEARCH_JAVA_HOME": folder / "java", "OPENSEARCH_TMPDIR": home / "tmp"}
        url = f"http://{HOST}:{port}"

        def ready():
            return answers(f"{url}/_cluster/health?wait_for_status=green&timeout=1s")

        with running([home / "bin" / "opensearch"], folder, ready, seconds=400, env=environment, **user):
            yield OpenSearch(url)


def _install(installed, java, folder):
    def unneeded(parent, names):
        return set(names) - MODULES if Path(parent) == installed / "modules" else ()

    home = folder / "opensearch"
    shutil.copytree(installed, home, ignore=unneeded)
    shutil.copytree(java, folder / "java", ignore=shutil.ignore_patterns("legal", "src.zip", "jmods", "include"))
    for name in ("plugins", "logs", "tmp"):
        (home / name).mkdir(exist_ok=True)
    return home
