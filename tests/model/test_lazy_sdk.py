import subprocess
import sys

from tests.support.product import clean_environment

PROGRAM = """
import sys
from midcourse.model.client import Endpoint, preload
preload()
from midcourse.model.sdk import Api
Api(Endpoint(base_url="http://127.0.0.1:9", api_key="dummy"), 1)
used = sum(name.startswith("anthropic") for name in sys.modules)
import anthropic
assert anthropic.types.beta.BetaMessage.__name__ == "BetaMessage"
assert not hasattr(anthropic, "NoSuchName")
assert all(hasattr(anthropic, name) for name in [*anthropic.__all__, "AsyncAnthropicBedrock", "AsyncAnthropicVertex"])
print(used / sum(name.startswith("anthropic") for name in sys.modules))
"""


def test_a_client_loads_less_than_half_of_the_sdk_and_the_rest_comes_when_it_is_named(tmp_path):
    assert float(subprocess.check_output([sys.executable, "-c", PROGRAM], env=clean_environment(tmp_path))) < 0.5
