"""`graphmine info` and `graphmine compile`: commands about the installation."""

from gpu_graphmine.cli.options import Common
from gpu_graphmine.cli.output import print_facts, print_json
from gpu_graphmine.errors import InputError


def info(common: Common) -> None:
    """Show the device, why no GPU is in use if none is, and library versions."""
    from gpu_graphmine.cli.record import versions
    from gpu_graphmine.engine import cpu_engine, devices

    gpu = "--device cpu was given" if common.device == "cpu" else devices.find_gpu()
    facts = (
        {"device": "cpu", "no_gpu_because": gpu}
        if isinstance(gpu, str)
        else {"device": "gpu", "gpu": gpu.describe()}
    )
    rows = {**facts, "cpu_threads": cpu_engine().threads}
    if common.output:
        from gpu_graphmine.io.writing import write_table

        every = rows | versions()
        write_table(common.output, {"name": list(every), "value": list(map(str, every.values()))})
    if common.json:
        print_json({**rows, "versions": versions()})
    else:
        print_facts(rows | versions())


def compile(common: Common) -> None:
    """Compile all kernels now, for the CPU and any GPU, so that no job waits for one. This takes some minutes."""
    from gpu_graphmine.engine import devices
    from gpu_graphmine.engine.precompile import compile_all
    from gpu_graphmine.warm_up import warm_up_gpu

    if common.output:
        raise InputError("compile writes only to the kernel cache, and takes no --output")
    gpu = None if common.device == "cpu" or isinstance(devices.find_gpu(), str) else devices.find_gpu()
    routine_count = compile_all(gpu)
    if gpu is not None:
        warm_up_gpu()
    (print_json if common.json else print_facts)(
        {"compiled": routine_count, "device": "gpu" if gpu else "cpu"}
    )


COMMANDS = [info, compile]
