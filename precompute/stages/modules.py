"""The rest of the MPS paper: loci and drivers, modules by subgroup, stage and tissue, and other cohorts' verdicts."""

from core.atlas.cohort import Cohort
from core.atlas.store import Store
from core.recipes.loci import DriverModules, SingleLoci
from core.recipes.module_lists import NormalModules, PatientMap, SpecificModules, StageModules, SubgroupModules
from core.recipes.ontology import ModuleOntology
from core.recipes.recipe import Recipe
from core.recipes.validation import Validation, shared_endpoint, sister_cohorts


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    sisters = sister_cohorts(cohort, Store(cohort.home).cohorts())
    return [
        *(recipe(cohort, endpoint) for recipe in (SingleLoci, DriverModules, ModuleOntology)),
        *(recipe(cohort) for recipe in (StageModules, SpecificModules, NormalModules, PatientMap)),
        *(Validation(cohort, shared_endpoint(cohort, other, endpoint), other.name) for other in sisters),
        SubgroupModules(cohort, endpoint),
    ]
