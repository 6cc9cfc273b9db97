import pytest

from tests.support.forms import form_on
from webapp.corpus import corpus
from webapp.targets import targets


def aliases(project):
    return {target.name: target.aliases for target in corpus.targets(project)}


def test_adding_a_target_under_a_name_that_exists_keeps_its_aliases(site):
    project = site.project()
    targets.save(project, None, "Piñera", "@sp, presi")
    client = site.client(site.member(project, "cora", "coordinator"))
    form = form_on(client.get("/p/study/targets"), "Add a target")
    refused = form.send(client, name="PINERA", aliases="don", save="1")
    assert (refused.status_code, "called “Piñera” already" in refused.text) == (409, True)
    assert form_on(refused, "Add a target").fields["aliases"] == "don"
    assert aliases(project) == {"Piñera": ["@sp", "presi"]}

    form = form_on(client.get("/p/study/targets?edit=pinera"), "Edit Piñera")
    refused = form.send(client, aliases="*")
    form_on(refused, "Edit Piñera").send(client, aliases="don", save="1")
    assert aliases(project) == {"Piñera": ["don"]}


@pytest.mark.database("sqlite")
def test_scripts_replace_aliases_only_when_they_give_some(site, command):
    project = site.project()
    api = site.api(site.member(project, "cora", "coordinator"))
    command("targets", "study", "--set", "Ana=nunez", "--set", "Bo=brandt")
    command("targets", "study", "--set", "Ana", "--set", "Bo=", "--set", "nunez")
    api.post("/api/v1/projects/study/targets", json={"name": "Ana"})
    assert aliases(project) == {"Ana": ["nunez"], "Bo": [], "nunez": []}
    api.post("/api/v1/projects/study/targets", json={"name": "Ana", "aliases": ["ana*"]})
    assert aliases(project)["Ana"] == ["ana*"]
