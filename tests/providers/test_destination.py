import pytest

from mapchat.providers.destination import confirmed_destination, destination
from support.fake_service import PROVIDERS, Say

UNKNOWN = "has not said where the model runs"
NO_SUCH_PAGE = Say(status=404, body=b"404 page not found")


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("model", ["gpt-oss:120b-cloud", "glm-4.6:cloud", "GLM-4.6:Cloud"])
def test_a_cloud_name_tells_at_once(store, use, service, provider, model):
    use(provider, model=model)
    assert "in Ollama's cloud" in destination(store.settings).text
    assert (confirmed_destination(store.settings), service.headers) == (destination(store.settings), [])


@pytest.mark.parametrize(
    ("provider", "details", "owner", "says"),
    [
        *((provider, {"remote_host": "https://ollama.com:443"}, "", "in Ollama's cloud") for provider in PROVIDERS),
        ("ollama", {"remote_host": "http://127.0.0.2:11434"}, "", "at 127.0.0.2:11434, by way of"),
        ("ollama", {}, "", "on this computer"),
        ("ollama", Say(ending="drop"), "", UNKNOWN),
        ("compatible", {}, "library", "on this computer"),
        ("compatible", Say("model 'tiny' not found", status=404), "", UNKNOWN),
        ("compatible", Say("busy", status=503), "", UNKNOWN),
        ("compatible", NO_SUCH_PAGE, "library", UNKNOWN),
        ("compatible", NO_SUCH_PAGE, "vllm", "on this computer"),
        ("compatible", Say(body={"error": "Unexpected endpoint or method."}), "organization_owner", "on this computer"),
    ],
)
def test_only_the_server_can_say_that_a_model_is_on_this_computer(store, use, service, provider, details, owner, says):
    use(provider)
    service.details, service.owner = details, owner
    assert UNKNOWN in destination(store.settings).text
    text = confirmed_destination(store.settings).text
    assert (says in text, "on this computer" in text) == (True, says == "on this computer")
