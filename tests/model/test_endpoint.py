import sys

import pytest

from midcourse.model.types import HOSTED_URL, Endpoint
from tests.model.helpers import KEY


@pytest.mark.parametrize("endpoint", [Endpoint(), Endpoint(base_url="", api_key=" "), Endpoint(base_url=HOSTED_URL)])
def test_with_no_model_set_up_every_way_to_get_one_is_named(endpoint):
    for way in ("ANTHROPIC_API_KEY", "--base-url", "--local MODEL", "midcourse demo"):
        assert way in endpoint.problem()


@pytest.mark.parametrize("url", ["localhost:80", "/", "ftp://a", "http://", "http://a:b", "http://[::1", "http://a b"])
def test_a_malformed_url_is_a_problem(url):
    assert "not valid" in Endpoint(base_url=url).problem()


@pytest.mark.parametrize("key", [f"{KEY} x", f"“{KEY}”", f"{KEY}\nx"])
def test_a_malformed_key_is_a_problem_and_is_not_shown(key):
    endpoint = Endpoint(api_key=key)
    assert "Copy it again" in endpoint.problem()
    assert KEY not in endpoint.problem() + repr(endpoint)


@pytest.mark.parametrize("endpoint", [Endpoint(api_key=KEY), Endpoint(base_url=" http://[::1]:8080/gateway/ ")])
def test_a_key_or_a_url_is_enough(endpoint):
    assert endpoint.problem() is None


@pytest.mark.parametrize(("provider", "module"), [("bedrock", "boto3"), ("vertex", "google.auth")])
def test_a_missing_extra_is_named(monkeypatch, provider, module):
    monkeypatch.setitem(sys.modules, module, None)
    assert f"midcourse[{provider}]" in Endpoint(provider).problem()
