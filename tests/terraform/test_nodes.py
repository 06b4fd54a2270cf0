"""Which nodes a module describes, where its findings point, and what a fix may touch."""

import json
import sys

import pytest

import nodelint
from tests.support.terraform import FAULTY, write

pytest.importorskip("tree_sitter_hcl")

VERSIONS = {"kubelet_version": "1.32", "containerd_version": "1.7.27"}
JOIN = "#!/bin/bash\n/etc/eks/bootstrap.sh c --kubelet-extra-args '{}'\n"
BAD, GOOD = (json.dumps(JOIN.format(flags)) for flags in ("--v=2 --network-plugin=cni", "--v=2"))


def loud(*paths):
    findings = nodelint.check(*paths or ".", **VERSIONS).findings
    return sorted((one.place.path, one.place.line) for one in findings if one.severity > nodelint.Severity.INFO)


def instance(user_data, name="a"):
    return f'resource "aws_instance" "{name}" {{\n  user_data = {user_data}\n}}\n'


@pytest.mark.parametrize("name", FAULTY)
def test_a_fault_is_found_where_it_is_written_and_fixed_there(repository, name):
    files, path, faulty, fixed = FAULTY[name]
    write(repository, files)
    assert loud() == [(path, files[path][: files[path].index(faulty)].count("\n") + 1)]
    assert nodelint.fix(".", apply=True, **VERSIONS).passed
    assert {one: (repository / one).read_text() for one in files} == {**files, path: files[path].replace(faulty, fixed)}


@pytest.mark.parametrize("saved", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n"), str.rstrip])
def test_a_file_as_people_save_it(repository, saved):
    files, path, faulty, fixed = FAULTY["heredoc"]
    write(repository, {path: saved(files[path])})
    assert nodelint.fix(".", apply=True, **VERSIONS).passed
    assert (repository / path).read_bytes().decode() == saved(files[path].replace(faulty, fixed))


def groups(value):
    return f'module "eks" {{\n  source = "terraform-aws-modules/eks/aws"\n  version = "20.37.0"\n  {value}\n}}\n'


def through(value):
    """Two files whose nodes get a value through one local."""
    return {
        "a.tf": instance("local.outer"),
        "b.tf": instance("local.outer", "b"),
        "c.tf": f"locals {{ outer = {value} }}\n",
    }


LOCAL = f"locals {{ inner = {BAD} }}\n"
MODULE = {"m/main.tf": 'variable "a" {}\noutput "b" { value = var.a }\n'}
GROUP = '{ ami_type = "AL2_x86_64", bootstrap_extra_args = "--kubelet-extra-args \'--v=2 --network-plugin=cni\'" }'


@pytest.mark.parametrize(
    "files",
    [
        {"main.tf": f"locals {{ a = {BAD} }}\n" + instance("local.a") + instance("local.a", "b")},
        {"main.tf": 'module "m" { source = "./m" }\n', "m/main.tf": instance(BAD)},
        {"main.tf": instance('file("a.sh")') + instance('file("a.sh")', "b"), "a.sh": json.loads(BAD)},
        {**through("local.inner"), "d.tf": LOCAL},
        {**through("base64encode(local.middle)"), "d.tf": LOCAL + 'locals { middle = "${local.inner}echo" }\n'},
        {**through("var.a"), "d.tf": f'variable "a" {{ default = {BAD} }}\n'},
        {**through("var.a"), "d.tf": 'variable "a" {}\n', "terraform.tfvars": f"a = {BAD}\n"},
        {**through('file("a.sh")'), "a.sh": json.loads(BAD)},
        {**through("data.template_file.a.rendered"), "d.tf": f'data "template_file" "a" {{ template = {BAD} }}\n'},
        {**through("module.m.b"), **MODULE, "d.tf": f'module "m" {{\n  source = "./m"\n  a = {BAD}\n}}\n'},
        {"main.tf": LOCAL + instance('local.inner\n  for_each = toset(["x", "y"])')},
        {
            **{f"{name}.tf": instance(json.dumps(JOIN.format("--v=2 ${local.a}")), name) for name in "ab"},
            "c.tf": 'locals { a = "--network-plugin=cni --max-pods=9" }\n',
        },
        {"a.tf": instance(BAD), "b.tf": instance("aws_instance.a.user_data", "b")},
        {
            "main.tf": f'module "m" {{\n  source = "./m"\n  a = {BAD}\n}}\n',
            "m/main.tf": 'variable "a" {}\nlocals { b = var.a }\n' + instance("local.b") + instance("local.b", "b"),
        },
        {
            "a.tf": groups(
                "self_managed_node_group_defaults = local.a\n  self_managed_node_groups = { x = {}, y = {} }"
            ),
            "b.tf": f"locals {{ a = {GROUP} }}\n",
        },
        {"main.tf": groups(f'self_managed_node_groups = {{ for name in ["x", "y"] : name => {GROUP} }}')},
    ],
)
def test_text_with_other_users_has_no_safe_fix(repository, files):
    write(repository, files)
    assert not nodelint.fix(".", **VERSIONS).diff
    assert "--network-plugin" in nodelint.fix(".", unsafe=True, **VERSIONS).diff


@pytest.mark.parametrize(
    "text",
    [
        LOCAL + "locals { outer = local.inner }\n" + instance("local.outer") + instance(GOOD, "b"),
        instance(f"each.value\n  for_each = {{ x = local.inner, y = {GOOD} }}") + LOCAL,
        f'module "n" {{\n  source = "./n"\n  a = local.inner\n}}\n{LOCAL}',
        groups(f"self_managed_node_groups = {{ x = local.a, y = {GROUP.replace(' --network-plugin=cni', '')} }}")
        + f"locals {{ a = {GROUP} }}\n",
    ],
)
def test_a_value_that_reaches_one_node_has_a_safe_fix(repository, text):
    write(repository, {"main.tf": text, "n/main.tf": 'variable "a" {}\n' + instance("var.a")})
    assert "--network-plugin" in nodelint.fix(".", **VERSIONS).diff


def test_a_template_keeps_the_argument_that_another_caller_needs(repository):
    calls = {"a": "node-role.kubernetes.io/a=", "b": "example.com/b=c"}
    main = "".join(instance(f'templatefile("a.tpl", {{ labels = "{text}" }})', name) for name, text in calls.items())
    write(repository, {"main.tf": main, "a.tpl": JOIN.format("--node-labels=${labels}")})
    assert loud() == [("main.tf", 2)]
    assert nodelint.fix(".", apply=True, unsafe=True, **VERSIONS).passed
    assert "${labels}" in (repository / "a.tpl").read_text()
    assert (repository / "main.tf").read_text() == main.replace(calls["a"], "")


@pytest.mark.parametrize(
    ("condition", "expected"), [("var.big", [("main.tf", 2)]), ("true", []), ('var.cluster_version == "1.23"', [])]
)
def test_the_second_result_of_a_condition(repository, condition, expected):
    write(repository, {"main.tf": instance(f"base64encode({condition} ? {GOOD} : {BAD})") + instance(GOOD, "b")})
    assert loud() == expected


def test_the_second_branch_of_a_template(repository):
    template = JOIN.format("%{ if big }--v=2%{ else }--network-plugin=cni%{ endif }")
    write(repository, {"main.tf": instance('templatefile("a.tpl", { big = var.big })'), "a.tpl": template})
    assert loud() == [("a.tpl", 2)]


def test_naming_a_file_of_values_checks_the_nodes_that_use_them(repository):
    write(repository, {"main.tf": instance("local.a"), "locals.tf": f"locals {{ a = {BAD} }}\n"})
    assert loud("locals.tf") == [("locals.tf", 1)]


def test_another_machine_is_passed_over(repository):
    write(repository, {"main.tf": instance('"apt-get install nginx"', "web") + instance(GOOD)})
    report = nodelint.check(".", **VERSIONS)
    assert [node.id for node in report.nodes] == ["main.tf#aws_instance.a"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [("resource {{\n", "not valid HCL"), (instance('file("kubelet.sh")'), "kubelet.sh cannot be read")],
)
def test_what_cannot_be_read_is_listed(repository, text, reason):
    write(repository, {"a/main.tf": instance(GOOD), "b/main.tf": text})
    skipped = nodelint.check(".", **VERSIONS).skipped
    assert any(subject.startswith("b/main.tf:") and reason in why for subject, why in skipped)


def test_without_the_parser_a_file_is_listed_with_what_to_install(repository, monkeypatch):
    for name in ("nodelint.inputs.terraform.configuration", "nodelint.formats.hcl.syntax"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.delattr("nodelint.formats.hcl.syntax", raising=False)
    monkeypatch.setitem(sys.modules, "tree_sitter_hcl", None)
    write(repository, {"main.tf": instance(BAD), "user-data.sh": json.loads(GOOD)})
    skipped = nodelint.check(".", **VERSIONS).skipped
    assert any(subject == "main.tf" and "pip install" in why for subject, why in skipped)


@pytest.mark.parametrize(("image", "expected"), [("amazon-linux-2023/x86_64/standard", 1), ("amazon-linux-2", 0)])
def test_the_image_tells_the_distribution(repository, image, expected):
    lookup = f'data "aws_ssm_parameter" "a" {{ name = "/aws/service/eks/optimized-ami/${{var.v}}/{image}/image_id" }}\n'
    write(repository, {"main.tf": lookup + instance(f"{GOOD}\n  ami = data.aws_ssm_parameter.a.value")})
    assert loud() == [("main.tf", 3)] * expected


def test_user_data_among_the_arguments_of_a_remote_module(repository):
    write(
        repository, {"main.tf": f'module "a" {{\n  source = "example/pool/aws"\n  pools = [{{ boot = {BAD} }}]\n}}\n'}
    )
    assert loud() == [("main.tf", 3)]


def test_a_value_that_is_left_to_a_caller_is_not_empty(repository):
    config = json.dumps(
        "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: {cluster: {name: c, cidr: '${var.a}'}}"
    )
    config = config.replace("name: c", "name: c, apiServerEndpoint: 'https://a', certificateAuthority: YQ==")
    inner = 'variable "a" {\n  default  = ""\n  nullable = false\n}\n' + instance(config)
    outer = 'variable "a" { default = null }\nmodule "m" {\n  source = "./m"\n  a      = var.a\n}\n'
    write(repository, {"main.tf": outer, "m/main.tf": inner})
    assert loud() == []
    write(repository, {"main.tf": outer.replace("var.a", '""')})
    assert loud() == [("m/main.tf", 6)]
