"""`housecall init` and `housecall doctor`: name the live sources, and check them."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from housecall.cli.options import ConfigOption
from housecall.cli.output import JsonOption, print_health
from housecall.cli.progress import progress
from housecall.cli.streams import note


def _url(flag: str, about: str) -> Any:
    return typer.Option(flag, metavar="URL", help=about)


def init(
    prometheus: Annotated[str | None, _url("--prometheus", "Prometheus, Mimir, Thanos or VictoriaMetrics.")] = None,
    loki: Annotated[str | None, _url("--loki", "Logs in Loki.")] = None,
    opensearch: Annotated[str | None, _url("--opensearch", "Logs in OpenSearch.")] = None,
    elasticsearch: Annotated[str | None, _url("--elasticsearch", "Logs in Elasticsearch.")] = None,
    jaeger: Annotated[str | None, _url("--jaeger", "Traces in Jaeger.")] = None,
    tempo: Annotated[str | None, _url("--tempo", "Traces in Tempo.")] = None,
    tenant: Annotated[
        str | None, typer.Option("--tenant", metavar="NAME", help="Your tenant in Mimir, Loki and Tempo.")
    ] = None,
    kubernetes: Annotated[
        bool, typer.Option("--kubernetes", help="The cluster that kubectl reads, or that this runs in.")
    ] = False,
    kubeconfig: Annotated[
        str | None, typer.Option("--kubeconfig", metavar="FILE", help="The cluster in this file.")
    ] = None,
    context: Annotated[
        str | None, typer.Option("--context", metavar="NAME", help="The cluster of this kubeconfig context.")
    ] = None,
    log_files: Annotated[
        list[str] | None, typer.Option("--log-files", metavar="GLOB", help="Log files; quote the pattern.")
    ] = None,
    otlp_files: Annotated[
        list[str] | None, typer.Option("--otlp-files", metavar="GLOB", help="Traces as OTLP JSON files.")
    ] = None,
    git: Annotated[str | None, typer.Option("--git", metavar="FOLDER", help="Changes from a git clone.")] = None,
    config: ConfigOption = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the file. The old one is kept beside it.")] = False,
) -> None:
    """Write a commented configuration for your live sources."""
    from housecall.api.starter import starter, write_config
    from housecall.core.config import config_path
    from housecall.core.home import home

    servers = {
        "prometheus": prometheus,
        "loki": loki,
        "opensearch": opensearch,
        "elasticsearch": elasticsearch,
        "jaeger": jaeger,
        "tempo": tempo,
    }
    cluster = {key: value for key, value in (("kubeconfig", kubeconfig), ("context", context)) if value}
    text, variables = starter(
        {kind: url for kind, url in servers.items() if url is not None},
        tenant=tenant,
        cluster=cluster if kubernetes or cluster else None,
        files={kind: paths for kind, paths in (("log-files", log_files), ("otlp-files", otlp_files)) if paths},
        git=git,
    )
    path = config_path(config, home())
    if kept := write_config(path, text, replace=force):
        note(f"Kept the old file as {kept}")
    note(f"Wrote {path}")
    for variable in variables:
        note(f"The password in the address was not saved: export it as {variable}.")
    note("Next: housecall doctor" + (f" --config {shlex.quote(str(Path(config)))}" if config else ""))


def doctor(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """Check each live source and device, and say how to mend those that fail."""

    from housecall.api.checking import check_all
    from housecall.core.config import Settings, config_path
    from housecall.core.home import home

    if config is None and not config_path(None, home()).exists():
        note("No live source is configured. Bundles need none; for a live stack, run `housecall init --help`.")
        return
    settings = Settings.load(config, home())
    what = "sources and devices" if settings.config.devices else "sources"
    with progress(f"Checking the {what}"):
        found = check_all(settings)
    print_health(found, as_json, f"The {what} are set in {settings.path}")
