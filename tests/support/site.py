"""Short ways to set a scene: projects, tweets, people and their clients."""

import re
from contextvars import Context
from functools import cached_property

from flask.testing import FlaskClient
from flask_wtf.csrf import generate_csrf

from tests.support import contract
from webapp.accounts import tokens
from webapp.db.database import db, writing
from webapp.db.tables import people
from webapp.db.tables.corpus import Item, Post, PostItem
from webapp.db.tables.people import User
from webapp.members import members
from webapp.projects import creation, projects
from webapp.runner import execution, job_queue
from webapp.sampling import strata, stream
from webapp.voting import voting
from webapp.web.app import add_web


class Client(FlaskClient):
    """Sends the CSRF token, if it has one, and keeps requests out of the test's own app context."""

    csrf = None

    def open(self, *args, **kwargs):
        if self.csrf and not (args and not isinstance(args[0], str)):
            kwargs["headers"] = {"X-CSRFToken": self.csrf, **kwargs.get("headers", {})}
        kwargs.setdefault("buffered", True)
        response = Context().run(super().open, *args, **kwargs)
        if response.mimetype == "text/html" and (
            found := re.search(r'name="csrf-token" content="([^"]+)"', response.text)
        ):
            self.csrf = found[1]
        return response


class Site:
    def __init__(self, installation, compiled_templates=None):
        self.installation, self.compiled_templates = installation, compiled_templates

    @cached_property
    def app(self):
        """Routes take a tenth of a second to set up, so only the tests that ask for them get them."""
        app = add_web(self.installation, TESTING=True)
        app.jinja_env.bytecode_cache = self.compiled_templates
        app.after_request(contract.check_response)
        app.test_client_class = Client
        return app

    def project(self, name="study", labels="election", votes="2-5", items=0, **columns):
        project = creation.create(name, labels, votes=votes)
        self.change(project, **columns)
        self.add_items(project, [f"Made-up tweet number {number}" for number in range(items)])
        return project

    def change(self, row, **columns):
        with writing():
            for column, value in columns.items():
                setattr(row, column, value)

    def add_items(self, project, texts, regions=None):
        """One post and one item a text, as one stratum, without the importer. Returns the items' ids."""
        with writing():
            ids = []
            for number, text in enumerate(texts):
                post, item = project.last_post_id + 1, project.last_item_id + 1
                region = regions and regions[number]
                db.session.add(
                    Post(id=post, fingerprint=post, external_id=str(post), text=text, region=region)
                )
                db.session.add(Item(id=item, fingerprint=item, post_id=post, text=text))
                db.session.add(PostItem(post_id=post, item_id=item))
                project.last_post_id, project.last_item_id = post, item
                ids.append(item)
            strata.add(project, ids)
            projects.touch(project)
        stream.refresh(project)
        return ids

    def user(self, name, admin=False):
        user = User(name=name, folded_name=people.name_key(name), is_admin=admin)
        with writing():
            db.session.add(user)
        return user

    def member(self, project, name, role="annotator", **columns):
        member = members.add(project, name, role, self.user(name))
        self.change(member, **{"consented_at": 1.0, **columns})
        return member

    def client(self, who=None):
        """A browser without scripts, signed in as this user or member."""
        client = self.app.test_client()
        with self.app.app_context(), self.app.test_request_context() as context:
            client.csrf = generate_csrf()
            content = dict(context.session)
        if who is not None:
            content["_user_id"] = (who if isinstance(who, User) else who.user).get_id()
        client.set_cookie(
            "tagvote", self.app.session_interface.get_signing_serializer(self.app).dumps(content)
        )
        return client

    def api(self, member):
        client = self.app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {tokens.new_token(member, 'test')}"
        return client

    def label(self, member, answer, count=10**9):
        """Vote `count` times, or until no work is left. `answer` is a label, or a function of the claim."""
        votes = []
        for cast in range(count):
            claims = voting.submit(member, votes, 1)["claims"]
            if not claims:
                return cast
            label = answer(claims[0]) if callable(answer) else answer
            votes = [{"claim": claims[0]["claim"], "label": label, "ms": 3000}]
        voting.submit(member, votes, 0)
        return count

    def run_jobs(self):
        """Do here what a worker would, until nothing is queued."""
        while any(execution.execute(job.id) for job in job_queue.active()):
            pass
        db.session.expire_all()
