import io
import re

import numpy as np
import pandas as pd
import pytest
from dash import dcc, html
from PIL import Image
from pypdf import PdfReader

from app import create_app
from core.atlas.store import Store
from core.delimited import delimited
from core.errors import AnalysisError
from pages.frame.site import Site, prefixed
from precompute.ingest.importer import import_folder

NUMBERS = "/export/cancer-survival.csv?subject=LAB"
SVG = (
    '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="90" height="90">{}</svg>'
)


@pytest.fixture(scope="module")
def client(lab_store):
    return create_app(lab_store).server.test_client()


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8050", 200),
        ("127.0.0.1", 200),
        ("[::1]:9", 200),
        ("example.test", 403),
        ("localhost.example.test", 403),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    assert client.get(NUMBERS, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(("origin", "status"), [("http://localhost", 200), ("http://example.test", 403), ("null", 403)])
def test_posts_from_other_origins_are_refused(client, origin, status):
    assert client.post("/export/pdf", data=SVG.format(""), headers={"Origin": origin}).status_code == status


def every_route(server):
    for rule in server.url_map.iter_rules():
        for method in rule.methods:
            yield method, re.sub(r"<[^>]+>", "x", rule.rule)


@pytest.mark.parametrize(
    ("token", "asked"),
    [
        (None, {"headers": {"Host": "example.test"}}),
        (None, {"headers": {"X-Forwarded-For": "192.0.2.1"}}),
        (None, {"headers": {"Forwarded": "for=192.0.2.1"}}),
        (None, {"environ_overrides": {"SERVER_PROTOCOL": "HTTP/1.0"}}),
        (None, {"headers": {"Origin": "http://localhost:1", "Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}}),
        ("right", {}),
        ("right", {"query_string": {"token": ""}}),
    ],
)
def test_every_route_refuses_a_stranger(store, token, asked):
    server = create_app(store, token=token).server
    routes, headers = list(every_route(server)), {"X-Prognomap": "1", **asked.get("headers", {})}
    assert {("POST", "/_dash-update-component"), ("PUT", "/uploads/x"), ("GET", "/export/x.csv")} <= set(routes)
    assert ("POST", "/panels/x") in routes
    for method, path in routes:
        answer = server.test_client().open(path, method=method, **asked | {"headers": headers})
        assert answer.status_code == 403, (method, path)
        assert "default-src 'self'" in answer.headers["Content-Security-Policy"]
    assert not store.home.exists()


def test_another_site_may_link_to_a_page_and_nothing_is_in_debug_mode(client):
    followed = client.get("/gene/TP53", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert followed.status_code == 200 and '"ui":false' in followed.text and not client.application.debug
    assert client.get(NUMBERS).headers["Cache-Control"] == "private"


def test_a_browser_keeps_only_assets_whose_address_has_a_version(client):
    linked = re.findall(r'"(/assets/[^"]+)"', client.get("/").text)
    assert len(linked) > 10
    for address in linked:
        assert client.get(address).cache_control.max_age, address
        assert not client.get(address.partition("?")[0]).cache_control.max_age
    assert not client.get("/assets/absent.js?1").cache_control.max_age


@pytest.mark.parametrize("forwarded", ["/lab/atlas", ""])
def test_behind_a_proxy_the_address_given_decides(lab_store, forwarded):
    server = create_app(lab_store, token="right", site=Site.at("https://Lab.example.test/lab/atlas")).server
    visitor = server.test_client(use_cookies=False)
    entered = visitor.get(f"{forwarded}/gene/TP53?token=right", headers={"X-Forwarded-Host": "other.test"})
    assert entered.location == "https://lab.example.test/lab/atlas/gene/TP53"
    cookie, *flags = entered.headers["Set-Cookie"].split("; ")
    assert set(flags) == {"Secure", "HttpOnly", "Path=/lab/atlas", "SameSite=Lax"}
    for origin, status in (("https://lab.example.test", 200), ("http://localhost", 403)):
        headers = {"Cookie": cookie, "Origin": origin}
        assert visitor.post(f"{forwarded}/export/pdf", data=SVG.format(""), headers=headers).status_code == status


@pytest.mark.parametrize("url", ["/lab/", "lab.example.test", "https://a.test/x?y", 'https://a.test/"', "http://a/../"])
def test_an_address_that_is_not_whole_is_refused(url):
    with pytest.raises(AnalysisError, match="whole address"):
        Site.at(url)


def test_only_links_from_the_root_get_the_prefix_and_only_once():
    hrefs = ["/lab", "?x=/1", "#a", "https://a.test/", "//a.test/"]
    kept = html.P([*(html.A(href=href) for href in hrefs), dcc.Markdown("[a](/data) [b](#c)")])
    for _ in range(2):
        *anchors, markdown = prefixed(kept, "/lab").children
        assert [anchor.href for anchor in anchors] == ["/lab/lab", *hrefs[1:]]
        assert markdown.children == "[a](/lab/data) [b](#c)"
    assert prefixed(kept, "") is kept


def test_a_token_is_needed_once_and_leaves_the_address(lab_store):
    visitor = create_app(lab_store, token="right").server.test_client()
    assert [visitor.get(path).status_code for path in ("/", NUMBERS, "/_dash-layout", "/?token=wröng")] == [403] * 4
    assert visitor.get("/gene/TP53?token=right&cohort=LAB").location == "http://localhost/gene/TP53?cohort=LAB"
    assert visitor.get(NUMBERS).status_code == 200


def test_a_public_server_hides_imported_cohorts(store, lab_folder):
    import_folder(store, lab_folder)
    import_folder(store, lab_folder, name="OPEN", origin="starter")
    visitor = create_app(Store(store.home, public=True)).server.test_client()
    refused = visitor.get(NUMBERS, headers={"Host": "example.test"})
    assert (refused.status_code, refused.text) == (400, "There is no cohort called “LAB”. The cohorts are OPEN.")
    assert visitor.get(NUMBERS.replace("LAB", "OPEN"), headers={"Host": "example.test"}).status_code == 200


def test_only_the_owners_page_changes_the_store(store, lab_folder):
    import_folder(store, lab_folder, origin="starter")
    owner, public = (create_app(Store(store.home, public)).server.test_client() for public in (False, True))
    page, removal = {"X-Prognomap": "1"}, {"path": "/actions/remove", "data": {"cohort": "LAB"}}
    key = owner.post("/actions/begin", headers=page).json["upload"]
    for client, headers in ((owner, {}), (owner, {**page, "Origin": "http://example.test"}), (public, page)):
        assert client.post(**removal, headers=headers).status_code == 403
        assert client.put(f"/uploads/{key}?name=a&offset=0&size=0", headers=headers).status_code == 403
    assert "public Prognomap" in public.get(f"/export/data-add.csv?upload={key}").text
    assert store.find("LAB")
    assert owner.post(**removal, headers=page).status_code == 200 and not store.find("LAB")


def test_an_upload_stays_in_its_folder_and_is_whole_or_absent(store):
    client, page = create_app(store).server.test_client(), {"X-Prognomap": "1"}
    key = client.post("/actions/begin", headers=page).json["upload"]

    def put(name, offset, size, data, key=key):
        query = {"name": name, "offset": offset, "size": size}
        return client.put(f"/uploads/{key}", query_string=query, data=data, headers=page).json.get("problem")

    assert put("../../x.tsv", 0, 4, b"ab") is None and not list(store.home.glob("uploads/*/files/*"))
    assert "went missing" in put("../../x.tsv", 3, 4, b"d")
    assert put("../../x.tsv", 2, 4, b"cd") is None
    assert [(path.parent.name, path.read_bytes()) for path in store.home.parent.rglob("x.tsv")] == [("files", b"abcd")]
    assert "no usable name" in put("..", 0, 1, b"a")
    assert "The limit is" in put("big.tsv", 0, 10**11, b"a")
    assert "no longer here" in put("x.tsv", 0, 1, b"a", key="0" * 24)


def test_the_pdf_converter_reads_no_files(client, tmp_path):
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "private.png")
    (words := tmp_path / "private.txt").write_text("confidential")
    drawing = f'<image width="4" height="4" xlink:href="{picture}"/><text y="20">shown&private;</text>'
    response = client.post(
        "/export/pdf", data=f'<!DOCTYPE svg [<!ENTITY private SYSTEM "{words.as_uri()}">]>' + SVG.format(drawing)
    )
    page = PdfReader(io.BytesIO(response.data)).pages[0]
    assert (page.extract_text().strip(), len(page.images)) == ("shown", 0)
    assert client.post("/export/pdf", data="not a figure").status_code == 400


def test_text_stays_text_in_a_spreadsheet_and_numbers_stay_numbers():
    table = pd.DataFrame(
        {"=name": ["=1+1", "@x", "MPS-"], "level": pd.Categorical(["+", "a", None]), "z": [-1 / 3, 1e-300, None]}
    )
    assert delimited(table) == "'=name,level,z\n'=1+1,'+,-0.3333333333333333\n'@x,a,1e-300\nMPS-,,\n"


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64"])
def test_exported_numbers_read_back_exactly(dtype):
    random = np.random.default_rng(0)
    drawn = random.standard_normal(2000) * 10.0 ** random.integers(-30, 30, 2000)
    table = pd.DataFrame({"any": [*drawn, np.nan, np.inf, -np.inf], "whole": 3.0}, index=[7] * 2003).astype(dtype)
    text = delimited(table)
    read = pd.read_csv(io.StringIO(text))
    assert text.endswith("\n,3.0\ninf,3.0\n-inf,3.0\n")
    pd.testing.assert_frame_equal(read.astype(dtype), table.reset_index(drop=True), check_exact=True)
