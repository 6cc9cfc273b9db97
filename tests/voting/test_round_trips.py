"""What passes between Tagvote and a real PostgreSQL server during a click, and what if that fails."""

import re
import socket
import threading
from contextlib import suppress
from dataclasses import replace
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import event, func, select

from tests.support import codebooks
from tests.support.site import Site
from webapp.db.database import db, writing
from webapp.db.tables.labelling import Vote
from webapp.installation import close_installation, open_installation

pytestmark = pytest.mark.database("postgres")

SOCKET = ".s.PGSQL.5432"
READY_FOR_QUERY = b"Z\0\0\0\5"
PROCESS_ID = re.compile(rb"(?<=K\0\0\0\x0c)....", re.DOTALL)
VOTES = "/api/v1/projects/study/votes"


class Relay:
    """Passes a PostgreSQL socket's traffic on, and counts how often the server hands the turn back."""

    is_pooler = False

    def __init__(self, folder, server_folder):
        self.round_trips, self.server = 0, f"{server_folder}/{SOCKET}"
        self.listener = socket.create_server(f"{folder}/{SOCKET}", family=socket.AF_UNIX)
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                client, server = self.listener.accept()[0], socket.socket(socket.AF_UNIX)
                server.connect(self.server)
                for ends in ((client, server), (server, client)):
                    threading.Thread(target=self.copy, args=ends, daemon=True).start()

    def copy(self, source, sink):
        with source, suppress(OSError):
            while data := source.recv(1 << 20):
                self.round_trips += data.count(READY_FOR_QUERY)
                sink.sendall(PROCESS_ID.sub(b"\0\0\0\1", data) if self.is_pooler else data)


@pytest.fixture
def relayed(site, installation, postgres_server):
    with TemporaryDirectory() as folder:
        relay = Relay(folder, postgres_server.folder)
        url = installation.database_url.replace(str(postgres_server.folder), folder)
        app = open_installation(replace(installation, database_url=url))
        with relay.listener:
            yield Site(app), relay
            close_installation(app)


@pytest.mark.parametrize("several_questions", [False, True])
@pytest.mark.parametrize("way_in", ["api", "client"])
def test_a_click_takes_five_round_trips_at_most(site, relayed, way_in, several_questions):
    project = site.project(votes="2", items=150, repeat_share=0.2, check_share=0.2)
    answer = {"label": "positive"}
    if several_questions:
        codebooks.ask(project, *codebooks.VACCINES)
        answer = {"answers": {"relevant": "yes", "stance": "positive", "topics": ["cost"]}}
    through, relay = relayed
    clients = [getattr(through, way_in)(site.member(project, name)) for name in "ab"]

    def send(client, *votes):
        before = relay.round_trips
        reply = client.post(VOTES, json={"votes": votes, "hold": 3}).json
        assert len(reply["saved"]) == len(votes) and len(reply["claims"]) == 3
        return reply["claims"][0]["claim"], relay.round_trips - before

    # The driver spends a round trip on preparing the statement that admits the caller, once.
    held = [[send(client)[0] for _ in range(4)][-1] for client in clients]
    counts = []
    for turn in range(120):
        vote = {"claim": held[turn % 2]} | answer
        held[turn % 2], round_trips = send(clients[turn % 2], vote)
        counts.append(round_trips)
    counts.append(send(clients[1], vote | {"revision": 1})[1])
    assert db.session.scalar(select(func.count(Vote.claim_id.distinct()))) == 120
    assert 3 <= min(counts) <= max(counts) == 5


def test_a_connection_that_the_server_closed_while_it_was_idle_fails_no_click(site):
    client = site.api(site.member(site.project(items=3), "Ana"))
    own = db.session.connection()
    assert client.post(VOTES, json={}).status_code == 200
    closed = own.exec_driver_sql(
        """SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
           WHERE datname = current_database() AND pid != pg_backend_pid()"""
    )
    assert any(closed.scalars())
    assert client.post(VOTES, json={}).status_code == 200


def test_behind_a_pooler_a_click_needs_nothing_that_an_earlier_one_left_on_the_server(site, relayed):
    through, relay = relayed
    relay.is_pooler = True
    client = through.api(site.member(site.project(items=20), "Ana"))
    close_installation(through.installation)
    with through.installation.app_context():
        event.listen(db.engine, "checkout", lambda driver, *_: driver.pgconn.exec_(b"DISCARD ALL"))
    votes = []
    for _ in range(12):
        reply = client.post(VOTES, json={"votes": votes}).json
        votes = [{"claim": reply["claims"][0]["claim"], "label": "positive"}]
    assert db.session.scalar(select(func.count(Vote.id))) == 11


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("RAISE deadlock_detected", 200),
        ("RAISE disk_full", 503),
        ("PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60)", 503),
    ],
)
@pytest.mark.parametrize("table", ["votes", "tallies", "members"])
def test_a_click_that_fails_midway_is_stored_whole_or_not_at_all(site, fault, status, table):
    client = site.api(site.member(site.project(items=3), "Ana"))
    claim = client.post(VOTES, json={}).json["claims"][0]["claim"]
    click = {"votes": [{"claim": claim, "label": "positive"}]}
    db.session.connection().exec_driver_sql(f"""
        CREATE SCHEMA fault; CREATE SEQUENCE fault.tries;
        CREATE FUNCTION fault.once() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN IF nextval(''fault.tries'') = 1 THEN {fault}; END IF; RETURN NEW; END';
        CREATE TRIGGER once BEFORE INSERT OR UPDATE ON {table} FOR EACH ROW EXECUTE FUNCTION fault.once()""")
    try:
        assert client.post(VOTES, json=click).status_code == status
        assert db.session.scalar(select(func.count(Vote.id))) == (status == 200)
        reply = client.post(VOTES, json=click).json
    finally:
        db.session.connection().exec_driver_sql("DROP SCHEMA fault CASCADE")
    assert (reply["saved"], reply["progress"]["done"]) == ([claim], 1)
    assert db.session.scalar(select(func.count(Vote.id))) == 1


def test_a_plan_that_was_made_for_empty_tables_does_not_outlast_them(site):
    def run(sql):
        return db.session.connection().exec_driver_sql(sql)

    project = site.project(items=12)
    member = site.member(project, "Ana")
    run("VACUUM ANALYZE votes")
    site.label(member, "positive", 1)
    with writing():
        run("""INSERT INTO votes (project_id, item_id, member_id, stream, time, current, revision,
                                  guidelines_version, variable)
               SELECT project_id, item_id, member_id, stream, time, FALSE, n, 1, variable
               FROM votes, generate_series(1, 3000) n""")
    site.label(member, "positive", 8)
    run("SET plan_cache_mode = force_generic_plan")
    name = run("SELECT name FROM pg_prepared_statements WHERE statement ~ 'WHERE c[.]token = '").scalar()
    assert "Index Cond: (item_id = c.item_id)" in "".join(run(f"EXPLAIN EXECUTE {name}('a', 1)").scalars())
