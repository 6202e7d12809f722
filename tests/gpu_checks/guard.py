"""Rejects kernel code that Numba and CuPy's JIT would both accept but run differently."""

import ast
import contextlib
import inspect
import re
import textwrap
from unittest import mock

import numpy as np
from cupyx.jit import _compile, _cuda_typerules, _cuda_types
from cupyx.jit._internal_types import Constant, Data

from cpu_fallback.kernel import Intrinsic, Routine
from gpu_graphmine.engine.transpiler import cuda_source

ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.LShift, ast.USub, ast.Invert, ast.FloorDiv, ast.Mod, ast.Pow)
BITWISE = (ast.BitAnd, ast.BitOr, ast.BitXor)
PURE_INTRINSICS = {
    "lane",
    "find_in_row",
    "popcount",
    "multiply_high",
    "sqrt",
    "log",
    "exp",
    "fabs",
    "prefetch",
}
PURE_INTRINSICS |= {"relaxed_load", "load_four"}


class RuleBroken(Exception):
    pass


def checked_source(kernel):
    """The kernel's CUDA source, if it keeps the rules."""
    for routine in kernel.reachable():
        _check_syntax(routine)
    checks = {
        "_eval_operand": _check_operation,
        "_call_ufunc": _check_mixing,
        "_emit_assign_stmt": _check_assignment,
        "_transpile_stmt": _check_augmented_assignment,
        "_infer_type": _check_branches,
        "_indexing": _check_index,
    }
    with contextlib.ExitStack() as patches:
        for name, check in checks.items():
            patches.enter_context(mock.patch.object(_compile, name, _checked(getattr(_compile, name), check)))
        return cuda_source(kernel)


def _checked(original, check):
    def wrapper(*args):
        result = original(*args)
        check(result, *args)
        return result

    return wrapper


def _dtype(value):
    if isinstance(value, Constant):
        return _cuda_typerules.get_ctype_from_scalar("numpy", value.obj).dtype
    return value.ctype.dtype if isinstance(value.ctype, _cuda_types.Scalar) else None


def _check_operation(result, op, args, env):
    if isinstance(result, Constant):
        return
    given, made = [_dtype(arg) for arg in args], _dtype(result)
    if isinstance(op, ast.And | ast.Or) and any(dtype.kind != "b" for dtype in given):
        raise RuleBroken("`and` and `or` take bools only")
    if isinstance(op, (*ARITHMETIC, ast.RShift, ast.Div)) and np.dtype(bool) in given:
        raise RuleBroken("arithmetic on a bool; cast it with i64()")
    if made.kind in "iu" and made.itemsize < 8 and isinstance(op, ARITHMETIC + BITWISE):
        raise RuleBroken(f"{made} arithmetic would overflow on the GPU only; widen with i64()")
    if isinstance(op, ast.LShift | ast.RShift) and given[0].itemsize < 8:
        raise RuleBroken(f"a shift of {given[0]}; widen with i64() or u64()")
    if made.kind == "f" and isinstance(op, ast.FloorDiv | ast.Mod | ast.Pow):
        raise RuleBroken("float //, % and ** round differently on the two devices")
    if made.kind == "f" and made.itemsize < 8 and any(dtype != made for dtype in given):
        raise RuleBroken(f"{given} gives {made} on the GPU only; cast both sides")


def _check_mixing(result, ufunc, args, dtype, env):
    given = [_dtype(arg) for arg in args]
    if np.dtype(np.uint64) in given and any(dtype.kind == "i" for dtype in given):
        raise RuleBroken("uint64 mixed with a signed value or a bare literal; cast with u64()")


def _check_keeps_type(name, held, new):
    widens = held.kind == new.kind and held.itemsize > new.itemsize
    if held != new and not widens:
        raise RuleBroken(f"`{name}` is {held} and is given {new}; a variable keeps its first type")


def _check_assignment(result, target, value, env):
    if target.code.isidentifier() and _dtype(target) is not None:
        _check_keeps_type(target.code, _dtype(target), _dtype(value))


def _check_augmented_assignment(result, statement, is_toplevel, env):
    if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
        target = env[statement.target.id]
        value = Data.init(_compile._transpile_expr(statement.value, env), env)
        try:
            _check_keeps_type(
                target.code,
                _dtype(target),
                _dtype(_compile._eval_operand(statement.op, (target, value), env)),
            )
        except RuleBroken as error:
            raise _compile._JitCompileError(error, statement) from None


def _check_branches(result, branch, other, env):
    if _dtype(branch).kind != _dtype(other).kind or _dtype(result) != _dtype(branch):
        raise RuleBroken(f"the arms of a conditional expression are {_dtype(branch)} and {_dtype(other)}")


def _check_index(result, array, index, env):
    if isinstance(index, Constant) and np.min(index.obj) < 0:
        raise RuleBroken("a negative index does not count from the end")


def _tree(routine):
    return ast.parse(textwrap.dedent(inspect.getsource(routine.function))).body[0]


def _effects(node, routine):
    """How many calls below `node` write memory or talk to other lanes."""
    names = routine.globals_used()
    calls = [
        names.get(getattr(call.func, "id", None)) for call in ast.walk(node) if isinstance(call, ast.Call)
    ]
    return sum(
        (isinstance(callee, Intrinsic) and callee.name not in PURE_INTRINSICS)
        or (isinstance(callee, Routine) and _writes(callee))
        for callee in calls
    )


def _writes(routine):
    tree = _tree(routine)
    stores = any(
        isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store) for node in ast.walk(tree)
    )
    return stores or _effects(tree, routine) > 0


def _check_syntax(routine):
    code = routine.function.__code__
    for name in (*code.co_varnames, routine.name):
        if re.search("in[01]|out0", name):
            raise RuleBroken(f"CuPy's text substitution would rewrite the name `{name}` in {routine.name}")
    for statement in ast.walk(_tree(routine)):
        if isinstance(statement, ast.stmt):
            expressions = [part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr)]
            if sum(_effects(part, routine) for part in expressions) > 1:
                raise RuleBroken(
                    f"two side effects in one statement of {routine.name}: {ast.unparse(statement)}"
                )
