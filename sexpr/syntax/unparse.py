"""Expanded code back to data, to show what macros did. Namesakes are told apart by a number."""

from __future__ import annotations

from collections import Counter

from sexpr.syntax import core
from sexpr.values.data import NIL, VOID, Pair, Symbol, Value, form, make_list
from sexpr.values.printer import procedure_name


def unparse(root: core.Core) -> Value:
    names: dict[core.Variable, Symbol] = {}
    used: Counter[str] = Counter()
    stack = [root]
    while stack:
        node = stack.pop()
        stack += core.children(node)
        if isinstance(node, core.GlobalReference | core.GlobalAssign):
            used[node.variable.symbol.name] = 1

    def name(variable: core.Variable) -> Symbol:
        if variable not in names:
            count = used[variable.name]
            names[variable] = Symbol(f"{variable.name}.{count}" if count else variable.name)
            used[variable.name] += 1
        return names[variable]

    def datum(node: core.Core) -> Value:
        match node:
            case core.Constant(value) if callable(value) and procedure_name(value):
                return Symbol(procedure_name(value))
            case core.Constant(value):
                quoted = isinstance(value, Pair | Symbol) or value is NIL
                return (
                    form(Symbol("quote"), value)
                    if quoted
                    else form(Symbol("void"))
                    if value is VOID
                    else value
                )
            case core.Reference(variable):
                return name(variable)
            case core.GlobalReference(variable):
                return variable.symbol
            case core.Assign(variable, value):
                return form(Symbol("set!"), name(variable), datum(value))
            case core.GlobalAssign(variable, value, defining):
                return form(Symbol("define" if defining else "set!"), variable.symbol, datum(value))
            case core.Lambda(parameters, variadic, body):
                formals = [name(parameter) for parameter in parameters]
                rest = formals.pop() if variadic else NIL
                return form(Symbol("lambda"), make_list(formals, rest), datum(body))
            case core.Let(variables, values, body) | core.Letrec(variables, values, body):
                bindings = [form(name(v), datum(x)) for v, x in zip(variables, values, strict=True)]
                keyword = "let" if isinstance(node, core.Let) else "letrec*"
                return form(Symbol(keyword), make_list(bindings), datum(body))
        parts = [datum(child) for child in core.children(node)]
        if isinstance(node, core.Call):
            return make_list(parts)
        return form(Symbol("if" if isinstance(node, core.If) else "begin"), *parts)

    return datum(root)
