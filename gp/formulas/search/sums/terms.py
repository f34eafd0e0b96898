"""One island's generation: score candidate terms, and let the best into its sum."""

from __future__ import annotations

import math
from random import Random
from typing import Any

import numpy as np

from gp.evaluation.intervals import POLE, Interval
from gp.evaluation.vectorised import Vectorised
from gp.fitness.constants import is_adjustable
from gp.fitness.rows import Floats
from gp.formulas import tuning
from gp.formulas.search.mutation import Mutation
from gp.formulas.search.proposals import Proposals
from gp.formulas.search.sums.records import Record, least_error, pareto
from gp.formulas.search.sums.roles import QUICK, SLOW, Memory
from gp.formulas.search.sums.sparse import best_pair, exact_polynomial
from gp.formulas.search.sums.sum import Rules, Sum, cost
from gp.formulas.search.sums.views import PRODUCT, SUM, View
from gp.native.portable import Buffer
from gp.programs.nodes import SIZE
from gp.programs.pool import Pool
from gp.programs.program import Program, call, nodes
from gp.programs.types import NUMBER
from sexpr.values.printer import write

WILDEST = 12.0  # a term's bounds may be this many times as wide as its values in the data
PROPOSALS, TUNED, SHORTLIST = 180, 6, 24
CHARGES = (1.5, 2.5)
# A slow island's charge for a node, for each row. It rises as approximations get closer, since with
# no noise there is always a closer one, and only thrift leads to the law.
THRIFTS = (0.02, 0.05, 0.1)
LARGEST_TERM = 60
ADDING = 0.6  # the share of generations that reward only new terms, not betterments of present ones
LAWLIKE = {QUICK: 0.2, SLOW: 0.85}  # the share of proposals that are shaped like physical laws
PATIENCE = {QUICK: 6, SLOW: 4}  # generations without progress before an island changes course


class SumFitter:
    """One generation's work on one island's sum. It changes the `memory` that it is given."""

    def __init__(
        self,
        view: View,
        kernel: Vectorised,
        pool: Pool,
        memory: Memory,
        terms: list[Program],
        island: int,
        largest: int,
        random: Random,
    ) -> None:
        self.dataset = dataset = view.dataset
        self.kernel = kernel
        self.pool = pool
        self.memory = memory
        self.random = random
        self.slow = memory.role[1] == SLOW
        self.view = view
        self.proposals = Proposals(self.dataset, random)
        self.adding = random.random() < ADDING and len(memory.terms) < memory.limit
        with np.errstate(all="ignore"):
            rows = len(self.view.targets)
            charge = CHARGES[island // 2 % 2]
            if self.slow:
                if memory.age == 0:
                    memory.thrift = random.choice(THRIFTS)
                error = max(least_error(memory.records), 1e-12)
                charge = max(charge, rows * memory.thrift * max(1, -math.log10(error) - 3))
            rules = Rules(self.view, self.view.roots, charge, memory.limit, largest)
            self.model = Sum(rules, terms)
            for _ in range(3 if dataset.loss != "mse" and self.view.name == SUM else 0):
                rules = rules._replace(roots=self._reweighted())
                self.model = Sum(rules, self.model.terms, self.model.columns)
            if not self.model.fit.sound:
                self.model = Sum(rules, [])
        self.candidates: list[tuple[float, Program]] = []

    def _reweighted(self) -> Floats:
        """Roots of weights under which least squares follows another loss, near the present sum."""
        model = self.model
        gaps = np.abs(
            self.view.fitted(model.everything, model.fit, model.columns) - self.dataset.data.targets
        )
        if self.dataset.absolute:
            roots = self.view.roots / np.sqrt(
                np.maximum(gaps, 0.1 * np.median(gaps)) + 1e-12 * self.dataset.spread
            )
        else:  # a row that is well on its own side of the boundary hardly counts
            roots = self.view.roots * np.clip(3 * gaps, 0.2, 1)
        unit: Floats = roots / np.linalg.norm(roots)
        return unit

    def _tame(self, bounds: list[Interval], values: Floats) -> Any:
        """Which candidates stay in bounds over the inputs' whole range."""
        widths = np.array([high - low for low, high in bounds])
        return widths <= WILDEST * np.ptp(values, axis=1)

    def appraise(self, rows: Buffer) -> Floats:
        """Each candidate's change in merit, as selection is to see it. Notes the best for later."""
        model, values = self.model, self.kernel.values(self.pool, rows)
        bounds = self.dataset.ranges.shared_values(self.pool, rows)
        sizes = np.array(self.pool.field(rows, SIZE)[0], float)
        forms = [(False, self._tame(bounds, values), values)]
        if self.view.name == PRODUCT:
            sound = np.array([bound is not POLE for bound in bounds])
            forms.append((True, sound, np.log(np.abs(values))))
        result = np.full(len(rows), np.inf)
        for factor, sound, columns in forms:
            changes = model.prospects(columns, sizes + factor)
            if len(model.terms) >= model.rules.most_terms:
                changes[:, -1] = np.inf
            best = changes.min(axis=1)
            sound |= best < -12 * model.rows  # what fits this well is no fluke
            best[~sound] = np.inf
            for at in np.argsort(best, kind="stable")[:SHORTLIST].tolist():
                if best[at] < np.inf:
                    program = self.pool.program(rows[at])
                    term = call(self.dataset.logarithm, (program,)) if factor else program
                    self.candidates.append((float(best[at]), term))
            result = np.minimum(
                result, np.where(sound, changes[:, -1], np.inf) if self.adding else best
            )
        return result

    def _bare(self, term: Program) -> Program:
        return term.args[0] if term.op is self.dataset.logarithm else term

    def improve(self, wanted: int, best: float) -> tuple[list[tuple[Program, float]], int]:
        """Try proposals, and admit the best candidates to the sum.

        Gives terms that should join the population, with their losses: about `wanted` proposals, and
        freshly tuned ones that count as its `best`. And how many terms were tried.
        """
        memory, before, random = self.memory, self.model, self.random
        extra = self._propose(random)
        changes = self.appraise(self.pool.intern(extra))
        tuned = self._tune(random)
        self._admit()
        if memory.age % 3 == 2 or self.model.fit.error < 1e-4 * before.fit.error:
            self._accept(self.model.tuned(6))
        if memory.age == 0:
            self._record(self.model)
        self._advance(before, random)
        order = np.argsort(changes, kind="stable")[:wanted].tolist()
        newcomers = [(extra[at], float(changes[at])) for at in order if changes[at] < np.inf]
        return newcomers + [(self._bare(term), best) for term in tuned[:2]], len(extra) + len(tuned)

    def _distinct_candidates(self) -> dict[int, Program]:
        """By row, the best first."""
        terms = [term for _, term in sorted(self.candidates, key=_first)]
        return dict(zip(self.pool.intern(terms), terms, strict=True))

    def _propose(self, random: Random) -> list[Program]:
        leaders = [self._bare(term) for _, term in sorted(self.candidates, key=_first)[:6]]
        terms = [self._bare(term) for term in self.model.terms]
        extra = [
            node for program in leaders + terms for node in list(nodes(program))[1:] if node.args
        ]
        extra = [node for node in extra if node.op.result == NUMBER]
        if self.memory.age == 0 or (self.memory.stale == 0 and random.random() < 0.3):
            extra += self.proposals.elementary()
        parents = terms * (1 if self.slow else 2) + leaders or self.dataset.variables
        fitted, exact = (
            Mutation(self.proposals, moves, lambda: random.choice(parents))
            for moves in (tuning.TERM_MOVES, tuning.EXACT_MOVES)
        )
        plain = PROPOSALS * LAWLIKE[self.memory.role[1]]
        for count in range(PROPOSALS):
            extra.append((exact if count < plain else fitted).child(random.choice(parents)))
        if self.slow and self.memory.age == 0:
            extra += [exact.monomial(parents[0]) for _ in range(2 * PROPOSALS)]
        return [program for program in extra if program.size <= LARGEST_TERM]

    def _tune(self, random: Random) -> list[Program]:
        """Fit the constants of some of the best candidates, each for the place that suits it."""
        present = set(self.pool.intern(self.model.terms))
        ranked = self._distinct_candidates()
        found = [
            t
            for row, t in ranked.items()
            if row not in present and any(map(is_adjustable, nodes(t)))
        ]
        chosen = found[: TUNED // 2] + self.proposals.some(found[TUNED // 2 :], TUNED // 2)
        if not chosen:
            return []
        sizes = np.array([term.size for term in chosen], float)
        changes = self.model.prospects(self.dataset.tuner.values(chosen), sizes)
        full = len(self.model.terms) >= self.model.rules.most_terms
        places = changes[:, : changes.shape[1] - full].argmin(axis=1).tolist()
        tuned = [self.model.tuned_candidate(t, at, 4) for t, at in zip(chosen, places, strict=True)]
        self.candidates += [(-math.inf, term) for term in tuned]
        return tuned

    def _admit(self) -> None:
        """Let the best candidates into the sum, one at a time, while that betters it."""
        unique = self._distinct_candidates()
        terms = list(unique.values())[: 2 * SHORTLIST]
        if not terms:
            return
        columns, sizes = (
            self.dataset.tuner.values(terms),
            np.array([term.size for term in terms], float),
        )
        if self.slow or self.memory.age == 0:
            self._try_together(terms)
        for _ in range(6):
            changes = self.model.prospects(columns.copy(), sizes)
            at, position = map(int, np.unravel_index(changes.argmin(), changes.shape))
            if not changes[at, position] < -1e-3:
                return
            sizes[at] = np.inf
            self._accept(self.model.changed(position, self.dataset.simplified(terms[at])))

    def _try_together(self, terms: list[Program]) -> None:
        """Several terms may explain everything together, though none does much alone."""
        empty, fresh = Sum(self.model.rules, []), self.memory.age == 0
        terms = terms + self.model.terms
        if fresh:
            terms += map(self._form, self.proposals.some(self.proposals.elementary(), 200))
        trials = [best_pair(empty, terms)]
        if len(self.model.terms) == 1:
            trials.append([*self.model.terms, *best_pair(self.model, terms)])
        if fresh and self.view.name != PRODUCT:
            trials.append(exact_polynomial(empty, self.proposals))
        for trial in filter(None, trials):
            limit = max(empty.rules.most_terms, len(trial))
            model = Sum(empty.rules._replace(most_terms=limit), trial)
            if limit == empty.rules.most_terms or model.fit.error < 0.02 * self.model.fit.error:
                self._accept(model)

    def _form(self, program: Program) -> Program:
        return call(self.dataset.logarithm, (program,)) if self.view.name == PRODUCT else program

    def _accept(self, model: Sum) -> None:
        model = model.pruned()
        if not model.merit < self.model.merit - 1e-6:
            return
        if model.fit.error > 1e-5 * self.model.fit.error and not model.exact:
            fresh = [
                at
                for at, term in enumerate(model.terms)
                if all(term is not t for t in self.model.terms)
            ]
            bounds = [self.dataset.ranges.value(self._bare(model.terms[at])) for at in fresh]
            tame = self._tame(bounds, model.columns[[model.first + at for at in fresh]])
            for at, bound, calm in zip(fresh, bounds, tame, strict=True):
                if bound is POLE or not (calm or model.terms[at].op is self.dataset.logarithm):
                    return
        if model.fit.error < 1e-7 and not model.exact:  # perhaps a law, but for its constants
            model = min(model, model.tuned(15).pruned(), key=lambda option: option.merit)
        self.model = model
        self._record(model)

    def _record(self, model: Sum) -> None:
        memory, view = self.memory, self.view
        error = self.dataset.error(view.fitted(model.everything, model.fit, model.columns))
        size = model.size
        for term, power in zip(
            view.standing, (model.fit.coefficients * view.unit).tolist(), strict=False
        ):
            size += (
                0
                if abs(power) < 0.02
                else 2
                if abs(2 * power - np.rint(2 * power)) < 0.04
                else cost(term)
            )
        if error < math.inf:
            record = Record(
                size,
                max(error, self.dataset.floor),
                view.name,
                [write(t.datum) for t in model.terms],
            )
            memory.records = pareto([*memory.records, record])
            memory.solved |= error < self.dataset.exact and model.merit < math.inf and size <= 60

    def _advance(self, before: Sum, random: Random) -> None:
        """Allow another term once the present ones stop improving; when that fails too, back off."""
        memory, model = self.memory, self.model
        progress = before.merit - model.merit > (0.05 * model.rows if self.slow else 2.0)
        memory.age += 1
        memory.stale = 0 if progress else memory.stale + 1
        terms = [write(term.datum) for term in model.terms]
        memory.limit = max(memory.limit, len(terms))
        if not self.slow:
            memory.limit = min(memory.limit + 1, 30)
            if memory.best is None or model.merit < memory.best[0]:
                memory.best = model.merit, terms
            if memory.stale >= PATIENCE[QUICK]:
                terms = list(memory.best[1] if random.random() < 0.5 else terms)
                count = min(len(terms), random.randint(1, max(2, len(terms) // 3)))
                for _ in range(count):
                    terms.pop(random.randrange(len(terms)))
                memory.stale = 0
        elif memory.stale >= PATIENCE[SLOW]:
            memory.limit, memory.stale = memory.limit + 1, 0
            if memory.limit > (3 if self.view.name == PRODUCT else 5):
                terms = self.proposals.some(terms, random.randrange(2))
                memory.limit, memory.age = len(terms) + 1, 0
        memory.terms = terms


def _first(entry: tuple[float, Program]) -> float:
    return entry[0]
