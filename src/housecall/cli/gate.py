"""`housecall gate`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from housecall.cli import options
from housecall.cli.batch import run_each
from housecall.cli.output import HtmlOption, JsonOption, MarkdownOption, Output, VerboseOption
from housecall.cli.streams import note

if TYPE_CHECKING:
    from housecall.core.gate import GateReport

FAILED, HELD = 1, 3


def gate(
    bundles: Annotated[
        list[str] | None,
        typer.Argument(metavar="BUNDLE", help="A folder of telemetry, or a .zip or .tar.gz of one."),
    ] = None,
    as_json: JsonOption = False,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="The service that is being released.")] = None,
    canary: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The new value of its `version` label. Default: the newest.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The version to compare with. Default: all the others.")
    ] = None,
    started_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the rollout began. Default: the canary's first sample.")
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Live, in place of --started-at: it began this long ago.")
    ] = None,
    namespace: options.NamespaceOption = None,
    watch: Annotated[bool, typer.Option("--watch", help="Live: judge again until it passes or fails.")] = False,
    interval: Annotated[str | None, typer.Option(metavar="DURATION", help="Between looks. Default: 30s.")] = None,
    deadline: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Stop watching after this long, with a hold. Default: 30m.")
    ] = None,
    config: options.ConfigOption = None,
    no_model: options.NoModelOption = False,
    markdown: MarkdownOption = None,
    html: HtmlOption = None,
    verbose: VerboseOption = False,
) -> None:
    """Say whether a release may go on: pass, fail or hold.

    Exit status: 0 if all pass, 1 if any fails, 3 if any is held, and 2 for an error.
    """
    output = Output(json=as_json, markdown=markdown, html=html, verbose=verbose, reports=len(bundles or [None]))
    output.check()
    began, age = options.moment("--started-at", started_at), options.duration("--since", since)
    pause, patience = options.duration("--interval", interval), options.duration("--deadline", deadline)

    def work(bundle: str | None, progress: Callable[[str], None]) -> "GateReport":
        from housecall.api import gating

        return gating.gate(
            bundle,
            service=service,
            canary=canary,
            baseline=baseline,
            started_at=began,
            since=age,
            namespace=namespace,
            watch=watch,
            interval=pause,
            deadline=patience,
            config=config,
            use_model=not no_model,
            progress=None if watch else progress,  # a watch has its own line for each look
            waiting=note,
        )

    verdicts = {report.verdict for report in run_each(bundles, work, output)}
    if verdicts != {"pass"}:
        raise typer.Exit(FAILED if "fail" in verdicts else HELD)
