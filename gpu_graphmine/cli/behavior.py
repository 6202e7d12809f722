"""`graphmine sharing`, `stages` and `tucker`."""

from typing import Annotated, Any

from typer import Option

from gpu_graphmine.cli.batch import InParts
from gpu_graphmine.cli.events import EventFile, Step, TimeColumn
from gpu_graphmine.cli.options import (
    Common,
    EdgeFile,
    FileName,
    Header,
    Plot,
    Seed,
    check_output,
    column_option,
    file_argument,
    file_option,
)
from gpu_graphmine.cli.output import node_cell
from gpu_graphmine.cli.results import Listing, deliver
from gpu_graphmine.errors import InputError


def sharing(
    edges: EdgeFile,
    common: Common,
    hops: Annotated[int, Option(min=1, help="How far a good can be lent.")] = 1,
    fee: Annotated[
        float | None, Option(help="Try this share of the price, instead of searching for the best.")
    ] = None,
    runs: Annotated[int, Option(min=1, help="Equilibria for each fee.")] = 30,
    time_limit: Annotated[float, Option(min=0, metavar="SECONDS", help="For proving the optimum.")] = 10.0,
    seed: Seed = 0,
    plot: Plot = None,
) -> None:
    """Play the game of buying or borrowing, and find the best fee; -o writes who rents from whom at that fee."""
    import gpu_graphmine as gm
    from gpu_graphmine.behavior.game.playing import fees_of
    from gpu_graphmine.io.writing import write_table

    game = gm.sharing(
        edges.read(common.device, False, "none"),
        hops,
        fee,
        runs=runs,
        time_limit=time_limit,
        seed=seed,
        device=common.device,
    )

    def write(path: str) -> None:
        lenders = game.equilibrium(game.best_xi)
        write_table(path, {"node": list(lenders), "lender": list(lenders.values())})

    facts = {
        name: getattr(game, name)
        for name in ("optimum", "is_optimal", "lower_bound", "best_owners", "best_xi")
    }
    facts |= {
        "owners_without_fee": game.owners[None],
        "best_fee": list(game.best_fee) if common.json else None,
    }
    rows = [(*fees_of(xi), owners, game.inefficiency[xi]) for xi, owners in game.owners.items()]
    deliver(
        common,
        game,
        facts,
        write,
        plot,
        Listing("fees", ["fee above", "and below", "owners", "inefficiency"], rows),
    )


def stages(
    file: Annotated[FileName, file_argument("A table of user, action and time.")],
    common: Common,
    parts: InParts,
    stages: Annotated[int | None, Option(min=1, help="How many; by default, by held-out likelihood.")] = None,
    max_stages: Annotated[int, Option(min=1, help="The most to try.")] = 12,
    restarts: Annotated[int, Option(min=1, help="Fits from different first guesses.")] = 3,
    user_column: Annotated[str | None, column_option("Who acted")] = None,
    action_column: Annotated[str | None, column_option("What they did")] = None,
    time_column: TimeColumn = None,
    header: Header = None,
    seed: Seed = 0,
    plot: Plot = None,
) -> None:
    """Learn the stages that users pass through; -o writes the stage of every action."""
    import gpu_graphmine as gm

    options: dict[str, Any] = {"max_stages": max_stages, "restarts": restarts, "seed": seed, "header": header}
    options |= {"user": user_column, "action": action_column, "time": time_column}
    if parts.is_asked_for():
        with parts.job(common) as job:
            found = job.stages(file, stages, output=common.output, **options)
    else:
        found = gm.stages(file, stages, **options, device=common.device)
    facts: dict[str, Any] = {"stages": len(found), "objective": found.objectives[-1]}
    if common.json:
        facts |= {
            "actions": [own.top(20) for own in found.actions],
            "gaps": found.gaps,
            "held_out": found.held_out,
        }
        facts |= {name: getattr(found, name).tolist() for name in ("shares", "starts", "transitions")}
    rows = [
        (
            at,
            float(share),
            max(gaps, key=gaps.__getitem__),
            ", ".join(f"{node_cell(name)} {p:.0%}" for name, p in actions.top(4)),
        )
        for at, (share, gaps, actions) in enumerate(zip(found.shares, found.gaps, found.actions, strict=True))
    ]
    table = found.to_table() if common.output and not parts.is_asked_for() else None
    deliver(
        common,
        found,
        facts,
        table,
        plot,
        Listing(None, ["stage", "share", "usual gap", "commonest actions"], rows),
    )


def tucker(
    events: EventFile,
    common: Common,
    parts: InParts,
    rank: Annotated[str, Option(metavar="R", help="One for all modes, or one for each, like 8,8,4.")],
    step: Step = None,
    sweeps: Annotated[int, Option(min=1, help="The most sweeps.")] = 50,
    tol: Annotated[float, Option(help="Stop once a sweep raises the fit by less than this share.")] = 1e-6,
    core: Annotated[FileName | None, file_option("Write the core here, as a table.")] = None,
    seed: Seed = 0,
    plot: Plot = None,
) -> None:
    """Decompose a sparse tensor into a core and a factor for each mode; -o writes the factors."""
    import numpy as np

    import gpu_graphmine as gm
    from gpu_graphmine.io.writing import write_batches, write_table

    if not all(own.strip().isdecimal() for own in rank.split(",")):
        raise InputError(f"--rank must be a number, or numbers with commas between them, not {rank!r}")
    if core:
        check_output(core, events.file, common.output, plot)
    ranks: Any = list(map(int, rank.split(","))) if "," in rank else int(rank)
    options: dict[str, Any] = events.options() | {"step": step, "sweeps": sweeps, "tol": tol, "seed": seed}
    if parts.is_asked_for():
        with parts.job(common) as job:
            found = job.tucker(events.file, ranks, **options)
    else:
        found = gm.tucker(events.file, ranks, **options, device=common.device)
    if core:
        places = np.indices(found.core.shape).reshape(found.core.ndim, -1)
        write_table(core, {**{f"c_{at}": own for at, own in enumerate(places)}, "value": found.core.ravel()})
    facts = {"fit": found.fit, "sweeps": len(found.fits), "modes": found.modes}
    facts |= {"shape": list(map(len, found.factors)), "ranks": list(found.core.shape)}
    rows = [
        (mode, column, ", ".join(node_cell(label) for label, _ in found.component(at, column).top(5)))
        for at, mode in enumerate(found.modes)
        for column in range(min(found.core.shape[at], 3))
    ]
    listing = Listing(None, ["mode", "component", "highest labels"], rows)
    deliver(common, found, facts, lambda path: write_batches(path, found.tables()), plot, listing)


COMMANDS = [sharing, stages, tucker]
