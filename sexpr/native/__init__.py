"""A second back end on the core language: a procedure, and all that it reaches, as machine code.

`module` finds the code and `functions` writes it as LLVM's assembly language, with the built-ins'
`twins`. `linking` compiles that. A `machine` runs it on a `mirror` of the user's variables.

Whatever native code can't do exactly as the evaluator would, it doesn't do: it hands that one
evaluation over, from the state that it began in. So the two agree to the bit.
"""
