import base64

import pytest

from nodelint.core.masking import MASK, mask, mask_value

SECRET = "hunter2S3cr3t"


@pytest.mark.parametrize(
    "line",
    [
        f"HTTPS_PROXY=http://bob:{SECRET}@proxy.example.com:3128",
        f'Environment="HTTP_PROXY=http://bob:p@{SECRET}/x@proxy:3128"',
        f"https_proxy=bob:{SECRET}@proxy:3128",
        f'password = "{SECRET}"',
        f"password = 'two {SECRET}'",
        f'password = "a\\"{SECRET}"',
        f'"config": "password = \\"{SECRET}\\"\\n"',
        f"auth = '{SECRET}'",
        f'identitytoken="{SECRET}"',
        f"    token: {SECRET}",
        f'{{"token": "{SECRET}"}}',
        f"Authorization:\n- {SECRET}",
        f"password: |\n  {SECRET}",
        f'Authorization = [\n  "{SECRET}",\n]',
        f"client-key-data: {SECRET}",
        f'Authorization = ["Basic {SECRET}"]',
        f"kubeadm join --token {SECRET} 192.0.2.1:6443",
        f"export AWS_SECRET_ACCESS_KEY={SECRET}",
        f"K3S_TOKEN='{SECRET}'",
        f"curl -H 'X: Bearer {SECRET}'",
        f'password = """{SECRET}"""',
        f"password = '''{SECRET}'''",
        f'password = "ab"{SECRET}"',
        f'password = "ab\\", {SECRET}"',
        f"token: two {SECRET}",
        f"Environment=HTTP_PROXY=http://bob:two {SECRET}@proxy:3128",
        f"Environment=HTTP_PROXY=http://bob:{SECRET} two@proxy:3128",
        f'$env:HTTP_PROXY = "bob:{SECRET}@proxy:3128"',
        f'X-Registry-Auth = ["{SECRET}"]',
        f"kubeadm join --certificate-key {SECRET}",
        f"export DB_PASS={SECRET}",
        f"docker login -u bob -p {SECRET}",
        f"aws configure set aws_secret_access_key {SECRET}",
        f"crictl pull --creds bob:{SECRET} image",
        f"password:\n  {SECRET}\n",
        f"machine example.com login bob password {SECRET}",
        f"$p = ConvertTo-SecureString '{SECRET}' -AsPlainText -Force",
        f'Authorization = ["one", "{SECRET}"]',
        f"SECRET_KEY_BASE={SECRET}",
        f"curl -u bob:{SECRET} https://example.com",
        f"https://example.com/blob?sv=1&sig={SECRET}",
    ],
)
def test_a_secret_is_masked(line):
    assert SECRET not in mask(line)
    assert len(mask(line, keep_width=True)) == len(line)


@pytest.mark.parametrize(
    "line",
    [
        "authorization: {mode: Webhook}",
        "--authorization-mode=Webhook --authentication-token-webhook=true",
        "endpoint = ['https://mirror.example.com:5000/v2']",
        "registry.example.com:5000/pause@sha256:" + "ab" * 32,
        "/var/lib/cni/results/aws-cni-" + "9f" * 32 + "-eth0",
        "certificateAuthority: " + base64.b64encode(b"-----BEGIN CERTIFICATE-----\n" * 9).decode(),
    ],
)
def test_what_only_looks_secret_stays(line):
    assert mask(line) == line


def test_the_body_of_a_private_key_is_masked():
    assert mask("MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj") == MASK


def test_a_secret_seen_elsewhere_is_masked_where_nothing_marks_it():
    assert mask(f"the word {SECRET} is dropped", [SECRET]) == f"the word {MASK} is dropped"


def test_a_setting_is_masked_by_its_name():
    auth = {"username": "bob", "password": SECRET}
    assert mask_value("registry.configs.x.auth", auth) == {"username": "bob", "password": MASK}
    assert mask_value("registry.configs.x.auth.identitytoken", SECRET) == MASK
