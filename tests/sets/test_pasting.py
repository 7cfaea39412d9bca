"""A signature in any usual form is the same signature, and gives the command line's numbers."""

import io
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter

from app import create_app
from core.atlas.genes import gene_table
from core.atlas.own_sets import add_collection
from core.atlas.pasted import Pasted
from core.atlas.store import Store
from core.queries.fetching import computed
from core.queries.search import find_set
from core.queries.sets import set_profile
from tests.simulate import PLANTED_SET, hallmarks

PLAIN = {"ERBB2": 1, "MKI67": 1, "TP53": 1}
SIGNED = {"ERBB2": -1, "MKI67": 1, "TP53": 1}
WEIGHTED = {"ERBB2": -1.5, "MKI67": 0.25, "TP53": 2}


@pytest.fixture(scope="module")
def client(lab_store):
    return create_app(Store(lab_store.home, public=True)).server.test_client()


def submit(client, genes, **fields):
    return client.post("/actions/signature", data={"genes": genes, **fields}).json


def read_back(store, reply):
    assert "go" in reply, reply
    return find_set(store, unquote(reply["go"].removeprefix("/signature/")))


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("TP53, MKI67, ERBB2", PLAIN),
        ("\ufeffTp53\r\n\r\n mki67 \r\nErbb2\r\n", PLAIN),
        ("Trp53;MKI67;HER2;", PLAIN),
        ("TP53\tMKI67\tERBB2\tp53", PLAIN),
        ("TP53, MKI67 and ERBB2.", PLAIN),
        ("ENSG00000141510.17 ENSG00000148773 ensg00000141736", PLAIN),
        ("7157, 4288, 2064", PLAIN),
        ("7157\n4288\n2064", PLAIN),
        ("TP53 7157\nMKI67 4288\nERBB2 2064", PLAIN),
        ('genes <- c("TP53", "MKI67", "ERBB2")', PLAIN),
        ("['TP53', 'MKI67', 'ERBB2']", PLAIN),
        ('[1] "TP53" "MKI67"\n[3] "ERBB2"', PLAIN),
        ("1. TP53\n2. MKI67\n3. ERBB2", PLAIN),
        ("- TP53\n- MKI67\n- ERBB2", PLAIN),
        ('"","x"\n"1","TP53"\n"2","MKI67"\n"3","ERBB2"', PLAIN),
        ("My gene list\nTP53\nMKI67\nERBB2", PLAIN),
        ("Gene symbol\nTP53\nMKI67\nERBB2", PLAIN),
        ("Table S2\n\nGene,Description,P value\nTP53,a suppressor,0.1\nMKI67,MYC target,1e-5\nERBB2,,0.2", PLAIN),
        ('"","x"\n"5","TP53"\n"12","MKI67"\n"25","ERBB2"', PLAIN),
        ("Gene,p\n,-\nTP53,0.1\nMKI67,0.1\nERBB2,0.1", PLAIN),
        ("TP53, 4288, ERBB2, 7157", PLAIN),
        ("Table S1. Genes in our gene set\nGene set\nTP53\nMKI67\nERBB2", PLAIN),
        ("No.\tGene\tNo.\tGene\n1\tTP53\t3\tERBB2\n2\tMKI67\t\t", PLAIN),
        ("# up\nTP53\nMKI67\n# down\nERBB2", SIGNED),
        ("Genes upregulated in tumours: TP53, MKI67\nUnderexpressed: ERBB2", SIGNED),
        ("Up (n=2)\tDown (n=1)\nTP53\tERBB2\nMKI67", SIGNED),
        ("TP53 ↑\nMKI67↑\nERBB2 ↓", SIGNED),
        ("Gene\tp\nUpregulated\nTP53\t0.1\nMKI67\t0.1\nDownregulated\nERBB2\t0.1", SIGNED),
        ("Up\nTP53 2\nMKI67 0.25\nDown\nERBB2 -1.5", WEIGHTED),
        ("TP53 2\nMKI67 0.25\n-ERBB2 1.5", WEIGHTED),
        ("gene,weight,direction\nTP53,2,up\nMKI67,0.25,up\nERBB2,1.5,down", WEIGHTED),
        ("Gene\tCoef\tGene\tCoef\nTP53\t2\tERBB2\t-1.5\nMKI67\t0.25", WEIGHTED),
        ("+TP53 +MKI67 −ERBB2", SIGNED),
        ("Up: TP53, MKI67\nDown: ERBB2", SIGNED),
        ("UP: TP53 MKI67 DOWN: ERBB2", SIGNED),
        ("Down-regulated genes\nERBB2\n\nUp-regulated genes\nTP53\nMKI67", SIGNED),
        ("Up\tDown\nTP53\tERBB2\nMKI67\t", SIGNED),
        ("TP53 up\nMKI67 Up\nERBB2 down", SIGNED),
        ("TP53 +\nMKI67 +\nERBB2 -", SIGNED),
        ("gene;direction\nTP53;up\nMKI67;up\nERBB2;down", SIGNED),
        ("TP53 2\nMKI67 .25\nERBB2 -1.5", WEIGHTED),
        ("TP53,2\nMKI67,0.25\nERBB2,-1.5\nKRAS,0", WEIGHTED),
        ("TP53:2, MKI67:0.25, ERBB2:-1.5", WEIGHTED),
        ("TP53;2\nMKI67;0,25\nERBB2;-1,5", WEIGHTED),
        ("7157\t2\n4288\t2.5e-1\n2064\t−1.5", WEIGHTED),
        ("Symbol\tp\tCoefficient\nTP53\t0.1\t2\nMKI67\t0.2\t0,25\nERBB2\t0.3\t-1,5", WEIGHTED),
        (",baseMean,log2FoldChange,padj\nTP53,9,2,0.1\nMKI67,8,0.25,0.1\nERBB2,7,-1.5,0.1", WEIGHTED),
    ],
)
def test_usual_forms(client, lab_store, text, weights):
    assert read_back(lab_store, submit(client, text)).weights.to_dict() == weights


def test_the_second_box_is_down(client, lab_store):
    chosen = read_back(lab_store, submit(client, "TP53 MKI67", down="her2", title="A/B = <b>"))
    assert (chosen.about["set"], chosen.weights.to_dict()) == ("A B <b>", SIGNED)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" ,\n", "The list is empty"),
        ("TP53", "Only one gene was recognised, TP53"),
        ("TP53, p53, xyzzy", "Only one gene was recognised, TP53"),
        ("xyzzy ENSMUSG00000059552", "None of these is a human gene"),
        ("TP53 2\nMKI67", "TP53 has a weight or direction, and MKI67 has none"),
        ("TP53 2 0.01\nMKI67 1 0.02", "Give each gene one number"),
        ("TP53 2\np53 -1\nMKI67 1", "TP53 is in “My signature” twice"),
        ("gene\tHR\nTP53\t1.2\nMKI67\t0.8", "Is the column “HR” the genes' weights?"),
        ("gene\tweight\nTP53\tNA\nMKI67\t0.8", "The weight of TP53 is “NA”"),
        ("TP53 1e999\nMKI67 1", "too large or too small"),
    ],
)
def test_unusable_lists_get_a_reason(client, text, words):
    assert words in submit(client, text)["problem"]


def test_ten_thousand_genes_are_refused(client):
    assert (
        "10,000 entries, and the limit is 5,000"
        in submit(client, "\n".join(list(gene_table().genes)[:10_000]))["problem"]
    )


def test_files_give_the_same_signature(client, lab_store):
    table, sheet = pd.DataFrame({"Gene": list(WEIGHTED), "Weight": list(WEIGHTED.values())}), io.BytesIO()
    table.to_excel(sheet, index=False, startrow=2)
    files = {
        "a.xlsx": sheet.getvalue(),
        "b.csv": table.to_csv(sep=";", decimal=",", index=False).encode("utf-16"),
        "c.gmt": Pasted.of("Mine", list(WEIGHTED.items())).gmt.encode(),
    }
    for name, content in files.items():
        text = client.post(f"/actions/signature-file?name={name}", data=content).json["text"]
        assert read_back(lab_store, submit(client, text)).weights.to_dict() == WEIGHTED
    with pd.ExcelWriter(sheets := io.BytesIO()) as writer:
        for name in ("Up", "Down"):
            table.to_excel(writer, sheet_name=name)
    assert (
        "more than one sheet"
        in client.post("/actions/signature-file?name=a.xlsx", data=sheets.getvalue()).json["problem"]
    )
    assert "cannot be read" in client.post("/actions/signature-file?name=a.xlsx", data=b"PK").json["problem"]


def test_any_text_gives_a_link_that_reads_back_or_a_reason(client, lab_store):
    random = np.random.default_rng(0)
    pieces = ["TP53", "mki67", "ESR1", "7157", "-", "+", "up", "gene", "weight", "1", "0,5", "-2", *',;\t\n\n :="/(%#']
    for _ in range(400):
        reply = submit(client, "".join(random.choice(pieces, 12) + random.choice(["", " ", "\n"], 12)))
        assert len(reply["problem"].split()) > 3 if "problem" in reply else len(read_back(lab_store, reply).members) > 1


@pytest.mark.parametrize("method", ["signature", "mps", "cges"])
def test_the_command_line_gives_the_same_numbers(client, lab_store, run, tmp_path, method):
    genes = hallmarks()[PLANTED_SET][:12]
    chosen = read_back(lab_store, submit(client, " ".join([*genes, "xyzzy"]).lower(), down="ESR1"))
    (gmt := tmp_path / "mine.gmt").write_bytes(
        client.get("/export/signature.gmt", query_string={"subject": chosen.pasted.subject}).data
    )
    stored_before = set(lab_store.home.glob("results/*"))
    page = set_profile(chosen, method, [lab_store.cohort("LAB")], computed).table.iloc[0]
    shared = ("usable_genes", "gene_bins", "critical_values", "scan")
    assert all(path.name.startswith(shared) for path in set(lab_store.home.glob("results/*")) - stored_before)
    printed = run(lab_store, "sets", "LAB", "--method", method, "--sets", gmt).table.iloc[0]
    fields = ["genes", "n", "events", "hr", "ci_low", "ci_high", "p", "q", "prognostic"]
    assert page[fields].tolist() == printed[fields].tolist()
    assert printed["p"] < 0.05


@pytest.mark.parametrize("method", ["signature", "mps", "cges"])
def test_a_shipped_set_pasted_has_its_own_numbers(lab_store, run, method):
    pasted = find_set(lab_store, "Copy=" + ",".join(hallmarks()["HALLMARK_GLYCOLYSIS"]))
    ours = set_profile(pasted, method, [lab_store.cohort("LAB")], computed).table.iloc[0]
    shipped = run(lab_store, "sets", "LAB", "--method", method, "--sets", "H").table.set_index("set")
    fields = ["genes", "hr", "p", *{"mps": ["log_rank_chi2"], "cges": ["gsea_p", "z"]}.get(method, [])]
    assert ours[fields].tolist() == pytest.approx(shipped.loc["HALLMARK_GLYCOLYSIS", fields].tolist(), rel=1e-9, abs=0)


def test_a_weighted_signature_matches_lifelines(lab_store, lab_folder):
    values = (
        pd.read_csv(lab_folder / "expression.tsv", sep="\t", index_col=0).filter(like="-01A").loc[["MKI67", "ESR1"]].T
    )
    score = ((values - values.mean()) / values.std()) @ [0.5, -2]
    data = pd.read_csv(lab_folder / "clinical.tsv", sep="\t")[["OS", "OS.time"]].assign(
        x=(score / score.std()).to_numpy()
    )
    theirs = CoxPHFitter().fit(data, "OS.time", "OS")
    ours = set_profile(
        find_set(lab_store, "W=MKI67:0.5,ESR1:-2"), "signature", [lab_store.cohort("LAB")], computed
    ).table
    assert ours["hr"][0] == pytest.approx(theirs.hazard_ratios_["x"], rel=1e-4)
    assert ours["p"][0] == pytest.approx(theirs.log_likelihood_ratio_test().p_value, rel=1e-4, abs=0)


def test_an_added_collection_keeps_its_weights(store, tmp_path):
    (path := tmp_path / "lab.gmt").write_text("MINE\t\tTP53,2\tmki67,0.25\tHER2,-1.5\n")
    add_collection(store, path)
    assert find_set(store, "MINE").weights.to_dict() == WEIGHTED
