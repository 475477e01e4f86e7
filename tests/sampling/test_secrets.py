from ettc_lmms.sampling.secrets import Secrets


def test_a_token_in_a_urls_path_is_not_written_down_but_still_tells_members_apart():
    def public(token):
        arguments = {"base_url": f"https://gateway.example/{token}/v1", "folder": f"/{token}"}
        return Secrets.among(arguments).public(arguments)

    one, other = public("a" * 20), public("b" * 20)
    assert "a" * 8 not in one["base_url"]
    assert one["base_url"].startswith("https://gateway.example/")
    assert one["base_url"] != other["base_url"]
    assert one["folder"] == "/" + "a" * 20
