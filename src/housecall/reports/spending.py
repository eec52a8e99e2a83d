"""What models cost, in words."""

from housecall.core.phrases import counted
from housecall.core.spending import ModelCall, Spend


def money(dollars: float) -> str:
    """A fraction of a cent must not read as nothing."""
    if not dollars:
        return "$0"
    return f"${dollars:,.2f}" if dollars >= 0.1 else f"${max(dollars, 0.0001):.4f}"


def spend_text(spend: Spend) -> str:
    return f"{counted(spend.calls, 'call')}, {spend.tokens:,} tokens, {money(spend.dollars)}"


def call_line(call: ModelCall) -> str:
    used = f"{call.spend.input_tokens:,}+{call.spend.output_tokens:,} tokens, {money(call.spend.dollars)}"
    run = f" for run {call.run_id}" if call.run_id else ""
    line = f"{call.id}  {call.time:%Y-%m-%d %H:%M:%S} UTC  {call.model}  {call.purpose}{run}: {call.outcome}"
    return f"{line}, {used}, {call.spend.seconds:.1f} s{f'. {call.problem}' if call.problem else ''}"
