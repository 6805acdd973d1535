"""Plans and recommendations as HTML, for notebooks. Every text goes through `element`, which escapes it."""

from collections.abc import Iterable, Sequence
from html import escape

from .records import Ledger, PlanResult, RecommendResult


def element(tag: str, text: object) -> str:
    # Jupyter would typeset what lies between two dollar signs, unless each is alone in an element.
    return f"<{tag}>{escape(str(text)).replace('$', '<span>$</span>')}</{tag}>"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ["".join(element("th", text) for text in headings)]
    lines += ["".join(element("td", cell) for cell in row) for row in rows]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def listed(title: str, texts: Sequence[str]) -> str:
    return element("b", title) + "<ul>" + "".join(element("li", text) for text in texts) + "</ul>" if texts else ""


def gib(size: int) -> str:
    return f"{size / 2**30:,.2f}"


def mesh_text(plan: PlanResult) -> str:
    mesh = plan.parallel
    return f"tp={mesh.tp} pp={mesh.pp} dp={mesh.dp}" + (", expert parallel" if mesh.expert_parallel else "")


def ledger_html(ledger: Ledger) -> str:
    rows = [(line.name, gib(line.bytes), line.basis) for line in ledger.lines]
    rows.append(("used", gib(ledger.used_bytes), ""))
    rows.append(("device", gib(ledger.total_bytes), "estimate" if ledger.total_is_estimate else ""))
    return table(("Fullest device", "GiB", "Basis"), rows)


def plan_html(plan: PlanResult) -> str:
    verdict = ("fits" if plan.fits else "does not fit") + (", by a narrow margin" if plan.tight else "")
    parts = [
        element("h4", f"{plan.model.name} {verdict}"),
        element("p", f"{plan.engine.title} {plan.engine.version}, {mesh_text(plan)}"),
        listed("Why not", [reason.message for reason in plan.reasons]),
        ledger_html(plan.memory),
        listed("What would help", [remedy.message for remedy in plan.remedies]),
        listed("Warnings", plan.warnings),
        *(element("p", f"On {each.machine}:") + element("pre", each.command) for each in plan.processes),
    ]
    return f"<div>{''.join(parts)}</div>"


def recommendation_html(result: RecommendResult) -> str:
    rows = [
        (
            each.instance,
            each.nodes,
            mesh_text(each.plan),
            "" if each.usd_per_hour is None else f"{each.usd_per_hour:.2f}",
        )
        for each in result.choices
    ]
    heading = element("h4", f"{result.model.name} at {result.context:,} tokens")
    return f"<div>{heading}{table(('Instance', 'Machines', 'Mesh', 'USD an hour'), rows)}</div>"
