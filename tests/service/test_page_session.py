"""The page's files and its sign-in cookie, over plain HTTP."""

import re

import httpx
import pytest

from nextbatch_core.operations.users import issue_ticket

OWN_PAGE = {"X-Requested-With": "nextbatch"}


@pytest.fixture
def browser(stack):
    with httpx.Client(base_url=stack.url, timeout=120) as session:
        yield session


def sign_in(browser, headers=OWN_PAGE, **secret):
    return browser.post("/session", json=secret, headers=headers)


def status_of(stack, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.get(f"{stack.url}/v1/me", headers=headers, timeout=120).status_code


def test_the_page_allows_only_its_own_scripts_and_no_framing(browser):
    header = browser.get("/").headers["Content-Security-Policy"]
    policy = dict(directive.split(" ", 1) for directive in header.split("; "))
    assert policy["script-src"] == policy["connect-src"] == "'self'"
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"


def test_plotly_is_cached_for_long_and_the_modules_are_checked_each_time(browser):
    plotly = browser.head("/" + re.search(r"page/plotly-[^\"]+", browser.get("/").text)[0])
    module = browser.get("/page/main.js")
    again = browser.get("/page/main.js", headers={"If-None-Match": module.headers["ETag"]})
    assert "max-age=31536000" in plotly.headers["Cache-Control"]
    assert module.headers["Cache-Control"] == "no-cache"
    assert again.status_code == 304


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_hidden_from_scripts_and_other_sites(browser, token, scheme):
    answer = sign_in(browser, OWN_PAGE | {"Origin": f"{scheme}://lab.example"}, token=token)
    flags = answer.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(flags)
    assert ("Secure" in flags) == (scheme == "https")


@pytest.mark.parametrize(
    ("secret", "status"),
    [({"token": "nb_wrong"}, 401), ({"ticket": "nb_wrong"}, 401), ({"token": 7}, 422), ({}, 422)],
)
def test_a_wrong_secret_sets_no_cookie(browser, secret, status):
    assert sign_in(browser, **secret).status_code == status
    assert not browser.cookies
    assert browser.get("/session").json() == {"signed_in": False}


def test_another_site_cannot_sign_in_sign_out_or_change_anything(browser, token):
    assert sign_in(browser, {}, token=token).json()["code"] == "cross_site"
    sign_in(browser, token=token)
    assert browser.delete("/session").json()["code"] == "cross_site"
    assert browser.post("/v1/tokens", json={}).json()["code"] == "cross_site"
    assert browser.post("/v1/tokens", json={}, headers=OWN_PAGE).status_code == 201


def test_a_link_works_once_and_signing_out_revokes_its_token(stack, browser, new_user):
    name = new_user().user
    ticket = stack.store.transact(lambda tx: issue_ticket(tx, name))
    sign_in(browser, ticket=ticket)
    made = browser.cookies["nextbatch_token"]
    assert browser.get("/v1/me").json()["name"] == name
    assert sign_in(browser, ticket=ticket).status_code == 401

    browser.delete("/session", headers=OWN_PAGE)
    assert not browser.cookies
    assert status_of(stack, made) == 401


def test_signing_out_leaves_a_typed_token_valid(stack, browser, client):
    token = client.add_token(name="browser").token
    sign_in(browser, token=token)
    assert browser.get("/session").json() == {"signed_in": True}

    browser.delete("/session", headers=OWN_PAGE)
    assert browser.get("/session").json() == {"signed_in": False}
    assert status_of(stack, token) == 200
