"""`graphmine triangles`."""

from gpu_graphmine.cli.batch import InParts
from gpu_graphmine.cli.options import Bipartite, Common, EdgeFile, Top
from gpu_graphmine.cli.output import node_cell, print_facts, print_json, print_table


def triangles(
    edges: EdgeFile, common: Common, parts: InParts, top: Top = 10, bipartite: Bipartite = False
) -> None:
    """Count triangles exactly, in all and per node. Direction, repeats and loops are ignored."""
    import gpu_graphmine as gm
    from gpu_graphmine.io.writing import write_table

    if parts.is_asked_for():
        with parts.job(common) as job:
            _, counts, num_edges = job.triangles(edges.file, bipartite=bipartite, **edges.columns())
    else:
        graph = edges.read(common.device, directed=False, weight="none", bipartite=bipartite)
        counts, num_edges = gm.triangles(graph, device=common.device), graph.num_edges
    if common.output:
        write_table(common.output, {"node": counts.labels, "triangles": counts.array})
    total = int(counts.array.sum()) // 3
    facts = {"nodes": len(counts), "edges": num_edges, "triangles": total, "device": counts.device}
    if common.json:
        print_json({**facts, "top": counts.top(top)})
        return
    print_facts(facts)
    if total and top:
        print_table(["node", "triangles"], [(node_cell(label), count) for label, count in counts.top(top)])


COMMANDS = [triangles]
