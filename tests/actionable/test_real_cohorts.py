"""Real cohorts: a plain tally of the files, known biology, and tests that must find nothing."""

import csv
import lzma
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest

from core.atlas.actionable import actionable_table
from core.atlas.store import Store
from core.methods.co_occurrence import co_occurrence
from core.methods.comparison import effect_of
from core.methods.protein_change import parse_change
from core.queries.cohort_spectrum import substitution_counts
from core.queries.cohort_tables import actionable_genes
from core.queries.consequences import expression_by_alteration, partner_genes
from core.queries.contrasts import compared_groups, contrast_of, contrast_rows
from core.queries.fetching import computed
from core.queries.landscape import frequencies, hotspot_counts
from core.queries.selection import Selection, judged, landscape
from precompute.ingest.importer import import_folder
from tests.simulate import shuffled
from tests.test_panels import draw

NOT_CODING = {"Silent", "Intron", "IGR", "RNA", "lincRNA", "3'UTR", "5'UTR", "3'Flank", "5'Flank"}
NOT_CODING |= {"De_novo_Start_InFrame", "De_novo_Start_OutOfFrame"}
PAPERS_CANCERS = ("BLCA", "BRCA", "COAD", "GBM", "HNSC", "KIRC", "LAML", "LUAD", "LUSC", "OV", "READ", "UCEC")


def import_mutations(store, source, folder):
    (folder := folder / source.name).mkdir()
    for name in ("clinical.tsv", "mutations.maf.xz"):
        (folder / name).symlink_to(source / name)
    return import_folder(store, folder)


@pytest.fixture(scope="module")
def sequenced(test_data, tmp_path_factory):
    """Imports a cohort's mutations when it is first asked for."""
    store, folder = Store(tmp_path_factory.mktemp("sequenced")), tmp_path_factory.mktemp("links")
    return lambda name: store.find(name) or import_mutations(store, test_data / "data" / "tcga" / name, folder)


def plain_calls(folder):
    """The calls that pass, by patient, read without any of the product's code."""
    with (folder / "clinical.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    patients = {next(iter(row.values())) for row in rows if row.get("Redaction") != "Redacted"}
    calls = defaultdict(list)
    with lzma.open(folder / "mutations.maf.xz", "rt") as file:
        for call in csv.DictReader(file, delimiter="\t"):
            barcode, flags = call["Tumor_Sample_Barcode"], set(call.get("FILTER", "PASS").split(","))
            if (
                barcode[:12] in patients
                and barcode[13:15] in ("", "01", "03")
                and flags <= {"PASS", "wga", "native_wga_mix"}
            ):
                calls[barcode[:12]].append(call)
    return calls


def check_against_tally(cohort, folder):
    calls, mutated, changes = plain_calls(folder), defaultdict(set), Counter()
    old_names = {"MLL": "KMT2A", "C15orf55": "NUTM1", "H3F3A": "H3-3A", "MRE11A": "MRE11"}
    old_names |= {"RAD51L1": "RAD51B", "RAD51L3": "RAD51D", "SFRS2": "SRSF2"}
    for patient, found in calls.items():
        for call in found:
            if call["Variant_Classification"] not in NOT_CODING:
                mutated[old_names.get(call["Hugo_Symbol"], call["Hugo_Symbol"])].add(patient)
        # BLCA and BRCA list thousands of calls twice.
        places = {(c["Chromosome"], c["Start_Position"], c["Reference_Allele"] + c["Tumor_Seq_Allele2"]) for c in found}
        changes.update(change for _, _, change in places)
    rows = actionable_genes(cohort, computed)
    assert set(rows["sequenced"]) == {len(calls)}
    assert dict(zip(rows["gene"], rows["mutated"], strict=True)) == {gene: len(mutated[gene]) for gene in rows["gene"]}
    pairs = ("CA GT", "CG GC", "CT GA", "TA AT", "TC AG", "TG AC")
    expected = [sum(changes[change] for change in pair.split()) for pair in pairs]
    assert list(substitution_counts(cohort, computed)["n"]) == expected
    return len(calls), len(set().union(*(mutated[g] for g in rows.loc[rows["in_2014_list"] == "yes", "gene"])))


@pytest.mark.parametrize("name", ["THCA", "LGG", "PAAD"])
def test_counts_match_a_plain_tally(sequenced, test_data, name):
    check_against_tally(sequenced(name), test_data / "data" / "tcga" / name)


@pytest.mark.parametrize(
    ("name", "gene", "leading", "share"),
    [("PAAD", "KRAS", "G12", 0.55), ("THCA", "BRAF", "V600E", 0.55), ("LGG", "IDH1", "R132H", 0.65)],
)
def test_the_known_driver_leads(sequenced, name, gene, leading, share):
    cohort = sequenced(name)
    store = Store(cohort.home)
    assert frequencies(landscape(store, [cohort], Selection(), computed)).nlargest(1, "share")["feature"].item() == gene
    assert draw(store, "target-variants", gene, cohort=name).numbers["change"].iloc[0].startswith(leading)
    rows = draw(store, "landscape-basket", "", basket=f"{gene} {leading}").numbers
    assert rows["cohort"].iloc[0] == name
    assert rows["share"].iloc[0] > share


def test_idh1_r132h_is_favourable_in_lower_grade_glioma(sequenced):
    cohort = sequenced("LGG")
    contrast = contrast_of([cohort], actionable_table(Store(cohort.home)), "IDH1", "variant", variant="R132H")
    for endpoint in ("PFI", "OS"):
        assert contrast_rows([cohort], contrast, endpoint)["ci_high"].item() < 0.5


def test_kras_and_egfr_exclude_each_other_in_lung_adenocarcinoma(real_store):
    row = partner_genes(real_store.cohort("LUAD"), "KRAS", computed).set_index("partner").loc["EGFR"]
    assert row["tendency"] == "exclusive"
    assert row["q"] < 0.01


def test_expression_follows_amplification_and_truncation(real_store):
    for gene, group, sign in (("ERBB2", "Amplification", 1), ("TP53", "Truncating", -1)):
        tests = expression_by_alteration(real_store.cohort("BRCA"), gene).tests.set_index("group")
        assert sign * (tests["median"][group] - tests["median"]["Not altered"]) > 1
        assert tests["p"][group] < 1e-20


@pytest.mark.validation
def test_every_cohort_matches_its_tally_and_the_table_its_residues(sequenced, test_data):
    folders = [path.parent for path in sorted((test_data / "data" / "tcga").glob("*/mutations.maf.xz"))]
    tallies = {folder.name: check_against_tally(sequenced(folder.name), folder) for folder in folders}
    store = Store(sequenced("LGG").home)
    found = landscape(store, [sequenced(name) for name in PAPERS_CANCERS], Selection("2014", "mutations"), computed)
    total = hotspot_counts(found).iloc[-1]
    assert [total["sequenced"], total["whole_exons"]] == np.sum([tallies[n] for n in PAPERS_CANCERS], axis=0).tolist()

    calls = pd.concat([judged(cohort, computed).table for cohort in store.cohorts()]).query("kind == 'Missense'")
    seen = {(gene, parse_change(change).site) for gene, change in zip(calls["gene"], calls["change"], strict=True)}
    numbers, table = {(gene, site[1:]) for gene, site in seen}, actionable_table(store)
    checked = {
        (gene, rule.text): any((gene, site) in seen for site in sites)
        for gene in table.genes.index
        for rule in table.rules(gene)
        if (sites := rule.sites or {parse_change(name).site for name in rule.names})
        and any((gene, site[1:]) in numbers for site in sites)
    }
    print(
        f"{sum(checked.values())} named variants agree with the calls; others: {[k for k in checked if not checked[k]]}"
    )
    assert len(checked) > 250
    assert all(checked.values())


@pytest.mark.validation
@pytest.mark.parametrize("name", ["LUAD", "UCEC", "BRCA", "STAD", "LGG", "THCA"])
def test_co_occurrence_finds_nothing_among_reshuffled_mutations(sequenced, name):
    """Each call goes to a gene drawn by its frequency, so patients keep their burden and no pair is linked."""
    values, random, runs = sequenced(name).layer("mutations").values, np.random.default_rng(0), []
    for _ in range(10):
        keys = np.log(values.sum(axis=1))[:, None] + random.gumbel(size=values.shape)
        mutated = keys >= np.sort(keys, axis=0)[-np.maximum(values.sum(axis=0), 1), np.arange(values.shape[1])]
        genes, burden = mutated[np.argsort(-mutated.sum(axis=1))[:100]].astype(float), mutated.sum(axis=0)
        runs += [co_occurrence(genes[i], np.delete(genes, i, axis=0), burden, 0 * burden) for i in range(20)]
    small, listed = (pd.concat(runs)["p"] < 0.05).mean(), sum((run["q"] <= 0.05).any() for run in runs)
    print(f"{name}: p < 0.05 in {small:.1%}; a list in {listed} of {len(runs)}")
    assert small < 0.06
    assert listed <= 0.075 * len(runs)


@pytest.mark.validation
@pytest.mark.parametrize("kind", ["hotspot", "truncating", "variant", "pair"])
def test_contrasts_find_nothing_in_shuffled_outcomes(sequenced, kind):
    random, p = np.random.default_rng(0), []
    for cohort in map(sequenced, ("LUAD", "BRCA", "LGG")):
        table = actionable_table(Store(cohort.home))
        contrast = contrast_of([cohort], table, "TP53", kind, variant="R273", partner="PIK3CA")
        patients, values = compared_groups(cohort, contrast, cohort.endpoint())
        p += [
            effect_of(values, shuffled(patients.outcome, random), patients.covariates, (), grouped=True).p
            for _ in range(400)
        ]
    print(f"{kind}: p < 0.05 in {(pd.Series(p).dropna() < 0.05).mean():.1%}")
    assert 0.03 < (pd.Series(p).dropna() < 0.05).mean() < 0.075
