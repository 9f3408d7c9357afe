import pytest
from hypothesis import given
from hypothesis import strategies as st

from condor_watchdog.masking import mask_arguments, mask_secrets, mask_value


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("FATAL postgres://ann:hunter2@db:5432/x failed", "FATAL postgres://***@db:5432/x failed"),
        ("https://ghp_abc@host/a", "https://***@host/a"),
        ("https://ann:hun/t@r2@host/a", "https://***@host/a"),
        ("cut short at https://ann:hunt", "cut short at https://***"),
        ("GET https://host/a?sig=abc&X-Amz-Date=1 404", "GET https://host/a?sig=***&X-Amz-Date=*** 404"),
        ("GET /a?access=abc HTTP/1.1", "GET /a?access=*** HTTP/1.1"),
        ("bad token abc123 for ann", "bad token *** for ann"),
        ("the password is hunter2", "the password is ***"),
        ("PGPASSWORD=hunter2 psql", "PGPASSWORD=*** psql"),
        ("AWS_SECRET_ACCESS_KEY=a/b+c", "AWS_SECRET_ACCESS_KEY=***"),
        ("SECRET_KEY_BASE: abc", "SECRET_KEY_BASE: ***"),
        ('{"apiKey": "a b", "n": 1}', '{"apiKey": ***, "n": 1}'),
        ("{'password': 'a b'}", "{'password': ***}"),
        ("Authorization: Bearer eyJ.a.b", "Authorization: Bearer ***"),
        ("Authorization: Basic YTpi", "Authorization: Basic ***"),
        ("sent bearer eyJ.a.b", "sent bearer ***"),
        ("tool --api-key abc --n 3", "tool --api-key *** --n 3"),
    ],
)
def test_secret_is_masked(text, masked):
    assert mask_secrets(text) == masked == mask_secrets(masked)


@pytest.mark.parametrize(
    "text",
    [
        "FATAL: token has expired",
        "KeyError: 'loss'",
        "512 tokens/s, max_tokens=512",
        "monkey 7 of 9",
        "cannot reach https://host:8443/a/b@2, or http://[::1]:80/",
        "is x = 3? yes",
    ],
)
def test_other_text_stays(text):
    assert mask_secrets(text) == text


def test_value_is_masked_by_what_stands_before_it():
    assert [mask_value("abc", before) for before in ("step ", "token=", "https://u:")] == ["abc", "***", "***"]


def test_arguments():
    words = [
        "curl",
        "--token",
        "a b",
        "--password=c d",
        "-u",
        "ann:e",
        "https://h/?s=f",
        "--key",
        "-v",
        "server.key",
        "g",
    ]
    masked = [
        "curl",
        "--token",
        "***",
        "--password=***",
        "-u",
        "***",
        "https://h/?s=***",
        "--key",
        "-v",
        "server.key",
        "g",
    ]
    assert mask_arguments(words) == masked


@given(st.text(), st.sampled_from(["token=", "Password: ", "Bearer ", "ftp://u:", "http://h/?a="]), st.text())
def test_whatever_stands_around_it(before, word, after):
    assert "hunter2" not in mask_secrets(f"{before} . {word}hunter2 {after}")
