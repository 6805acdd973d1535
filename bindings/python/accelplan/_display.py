"""Results for people. Each is a list of blocks, which print() shows as text and a notebook as HTML."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from html import escape

from .records import CheckResult, Ledger, PlanResult, RecommendResult, SuggestResult


def element(tag: str, text: str) -> str:
    # Jupyter would typeset what lies between two dollar signs, unless each is alone in an element.
    return f"<{tag}>{escape(text).replace('$', '<span>$</span>')}</{tag}>"


@dataclass
class Heading:
    words: str

    def text(self) -> list[str]:
        return [self.words]

    def html(self) -> str:
        return element("h4", self.words)


@dataclass
class Items:
    """Shows nothing when there are none."""

    title: str
    items: Sequence[str]
    tag: str = "li"

    def text(self) -> list[str]:
        lines = [f"  {line}" for item in self.items for line in item.splitlines()]
        return [f"{self.title}:", *lines] if lines else []

    def html(self) -> str:
        items = "".join(element(self.tag, item) for item in self.items)
        return items and element("b", self.title) + (f"<ul>{items}</ul>" if self.tag == "li" else items)


@dataclass
class Table:
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[int] = ()  # the columns that are aligned to the right

    def text(self) -> list[str]:
        rows = [self.headings, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        layout = "".join(f"  {{:{'>' if index in self.figures else '<'}{width}}}" for index, width in enumerate(widths))
        return [layout.format(*row).rstrip() for row in rows]

    def html(self) -> str:
        lines = ["".join(element("th", heading) for heading in self.headings)]
        lines += ["".join(element("td", cell) for cell in row) for row in self.rows]
        return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


Block = Heading | Items | Table


def gib(size: int) -> str:
    return f"{size / 2**30:,.2f}"


def layout_of(plan: PlanResult) -> str:
    if plan.offload:
        return plan.offload.summary
    mesh = plan.parallel
    sizes = f"tp={mesh.tp} pp={mesh.pp} dp={mesh.dp}" + (f" cp={mesh.cp}" if mesh.cp > 1 else "")
    return sizes + (", expert parallel" if mesh.expert_parallel else "")


def ledger_table(ledger: Ledger) -> Table:
    rows = [(line.name, gib(line.bytes), line.basis) for line in ledger.lines]
    rows.append(("used", gib(ledger.used_bytes), ""))
    rows.append(("device", gib(ledger.total_bytes), "estimate" if ledger.total_is_estimate else ""))
    return Table(("Fullest device", "GiB", "Basis"), rows, figures=[1])


def verdict_of(plan: PlanResult) -> Heading:
    verdict = ("fits" if plan.fits else "does not fit") + (", narrowly" if plan.tight else "")
    context = f", context {plan.serving.context:,}" if plan.serving else ""
    engine = f"{plan.engine.title} {plan.engine.version}"
    return Heading(f"{plan.model.name} {verdict}: {engine}, {layout_of(plan)}{context}")


def plan_blocks(plan: PlanResult) -> Iterable[Block]:
    yield verdict_of(plan)
    yield ledger_table(plan.memory)
    yield Items("Why not", [reason.message for reason in plan.reasons])
    yield Items("What would help", [remedy.message for remedy in plan.remedies])
    yield Items("Warnings", plan.warnings)
    yield from (Items(f"On {each.machine}", [each.command], "pre") for each in plan.processes)


def check_blocks(check: CheckResult) -> Iterable[Block]:
    for job in check.jobs:
        yield verdict_of(job.plan) if job.plan else Heading(f"{job.model or 'A job'} was not planned")
        yield Items("Findings", [finding.message for finding in job.findings])
        yield Items("This fits", [job.fixed] if job.fixed else [], "pre")
    yield Items("Warnings", check.warnings)


def recommendation_blocks(result: RecommendResult) -> Iterable[Block]:
    rows = [
        (
            each.instance,
            str(each.nodes),
            layout_of(each.plan),
            "" if each.usd_per_hour is None else f"{each.usd_per_hour:.2f}",
        )
        for each in result.choices
    ]
    yield Heading(f"{result.model.name} at {result.context:,} tokens")
    yield Table(("Instance", "Machines", "Mesh", "USD an hour"), rows, figures=[1, 3])


def suggestion_blocks(result: SuggestResult) -> Iterable[Block]:
    yield Table(("Model", "Format", "Engine"), [(each.model, each.quant, each.engine) for each in result.choices])


def blocks_of(result: CheckResult | PlanResult | RecommendResult | SuggestResult) -> Iterable[Block]:
    match result:
        case CheckResult():
            return check_blocks(result)
        case PlanResult():
            return plan_blocks(result)
        case RecommendResult():
            return recommendation_blocks(result)
        case SuggestResult():
            return suggestion_blocks(result)
