"""A form that the user gives, such as `V*S/(K+S)`, fitted with no starting values.

    form = parse_form(text, table.names, target, definitions)
    inputs = form_inputs(form, table, function_names, notice)
    learned = learn_form(training, form, starts, functions, definitions, effort, host)
    estimates = gp.formulas.forms.uncertainty.estimates_of(learned.chosen, training, learned.loss)

`training.inputs` must include all of `inputs`. Columns for holes come from `choose_inputs`.

In order: `tokens`, `grammar` and `parsing` make a `Form` of the text, which is never run as code.
`templates` makes of that a program with numbered constants, and `fitting` fits such a program.
It uses `curves` for values and slopes, `draws` for places to start, `descent` to go downhill,
`search` to do so until the best fit is known, `symmetries` to choose among equal fits, and `groups`
for constants with a value for each group. `holes` has the search fill each `?`, and `uncertainty`
gives standard errors.
"""

from gp.formulas.forms.form import Form, Hole
from gp.formulas.forms.inputs import form_inputs
from gp.formulas.forms.learning import learn_form
from gp.formulas.forms.parsing import parse_form

__all__ = ["Form", "Hole", "form_inputs", "learn_form", "parse_form"]
