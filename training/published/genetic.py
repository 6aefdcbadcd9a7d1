"""The genetic search for a parallel cascade's architecture."""

from collections.abc import Callable
from functools import cache

import numpy as np

from shiftfold.core.data.table import Ints
from shiftfold.training.published.cascades import Architecture

POPULATION_SIZE, GENERATIONS, MUTATION_RATE = 12, 9, 0.25  # the paper has 24 and 26, at six times the cost
# Gene ranges: the memory R + S; the anticipation's fraction of it, in tenths; the degree I; and P / 5.
GENE_MINIMA, GENE_MAXIMA = np.array([2, 0, 2, 1]), np.array([30, 10, 7, 20])
_TOURNAMENT_SIZE = 2  # chromosomes that compete to be one parent
_STEPS_IN_RANGE = 5  # a gene's range divided by the standard deviation of its mutations


def evolve_architecture(fitness: Callable[[Architecture], float], rng: np.random.Generator) -> Architecture:
    """Return the architecture with the highest `fitness` in any generation."""
    fitness = cache(fitness)
    genes = rng.integers(GENE_MINIMA, GENE_MAXIMA + 1, size=(POPULATION_SIZE, len(GENE_MINIMA)))
    for _ in range(GENERATIONS):
        scores = np.array([fitness(_decode_genes(*chromosome)) for chromosome in genes.tolist()])
        best_chromosome = genes[scores.argmax()]
        genes = _mutate_genes(_breed_offspring(genes[np.argsort(scores)], rng), rng)
        genes[0] = best_chromosome
    return _decode_genes(*best_chromosome.tolist())


def _breed_offspring(genes: Ints, rng: np.random.Generator) -> Ints:
    """Return the next generation. `genes` is (chromosome, gene), sorted by ascending fitness."""
    # (parent, child, contestant)
    contestants = rng.integers(POPULATION_SIZE, size=(2, POPULATION_SIZE, _TOURNAMENT_SIZE))
    parents = contestants.max(axis=2)
    # After Booker: the fewer distinct chromosomes take part in breeding, the more often they cross over.
    distinct_parent_fraction = len(np.unique(genes[parents.ravel()], axis=0)) / POPULATION_SIZE
    has_crossover = rng.random((POPULATION_SIZE, 1)) > distinct_parent_fraction / 2
    is_swapped = rng.random(genes.shape) < 0.5
    return np.asarray(np.where(has_crossover & is_swapped, genes[parents[0]], genes[parents[1]]))


def _mutate_genes(genes: Ints, rng: np.random.Generator) -> Ints:
    steps = np.rint(rng.normal(0, (GENE_MAXIMA - GENE_MINIMA) / _STEPS_IN_RANGE, genes.shape)).astype(int)
    is_mutated = rng.random(genes.shape) < MUTATION_RATE
    return np.asarray(np.where(is_mutated, genes + steps, genes).clip(GENE_MINIMA, GENE_MAXIMA))


def _decode_genes(memory: int, anticipation_tenths: int, degree: int, stringency_steps: int) -> Architecture:
    anticipation = round(memory * anticipation_tenths / 10)
    return Architecture(memory - anticipation, anticipation, degree, 5 * stringency_steps)
