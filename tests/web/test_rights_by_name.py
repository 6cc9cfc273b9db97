"""Sharing a name with somebody never hands over their rights."""

import pytest

from labeling.errors import InputError
from webapp.accounts import account_links
from webapp.members import members, roster


def test_a_token_does_not_promote_a_student_who_took_its_name(site):
    student = site.member(site.project(), "Script")
    with pytest.raises(InputError, match="a person who signs in"):
        members.token_for(student.project, "script", "coordinator")
    assert student.role == "annotator"
    assert members.token_for(student.project, "script", None)


def test_a_class_list_does_not_give_a_student_a_scripts_role(site):
    project = site.project()
    members.token_for(project, "Ana", "coordinator")
    with pytest.raises(InputError, match="coordinator here already"):
        roster.enrol(project, None, [roster.Entry("ana")])


def test_a_coordinator_cannot_reset_somebody_who_may_return_to_another_project(site):
    project = site.project()
    coordinator, student = site.member(project, "boss", "coordinator"), site.member(project, "ana")
    assert account_links.may_reset(coordinator.user, student.user)
    site.change(members.add(site.project("other"), "ana", "coordinator", student.user), removed=True)
    assert not account_links.may_reset(coordinator.user, student.user)
