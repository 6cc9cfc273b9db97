"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "claims",
        sa.Column("id", BIG, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("member_id", BIG, nullable=False),
        sa.Column("item_id", BIG, nullable=False),
        sa.Column("ordinal", BIG, nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("is_repeat", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.Column("revision", BIG, nullable=False),
        sa.Column("label", BIG, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_claims")),
        sa.UniqueConstraint(
            "item_id", "member_id", "is_repeat", name=op.f("uq_claims_item_id_member_id_is_repeat")
        ),
        sa.UniqueConstraint("token", name=op.f("uq_claims_token")),
    )
    op.create_index(
        "ix_claims_held",
        "claims",
        ["project_id", "member_id"],
        unique=False,
        sqlite_where=sa.text("status = 'held'"),
        postgresql_where=sa.text("status = 'held'"),
    )
    op.create_index(op.f("ix_claims_member_id_ordinal"), "claims", ["member_id", "ordinal"], unique=False)
    op.create_table(
        "items",
        sa.Column("id", BIG, autoincrement=False, nullable=False),
        sa.Column("fingerprint", BIG, nullable=False),
        sa.Column("post_id", BIG, nullable=False),
        sa.Column("target_id", BIG, nullable=True),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("unmatched", sa.Boolean(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
    )
    op.create_index(
        "ix_items_retired",
        "items",
        ["id"],
        unique=False,
        sqlite_where=sa.text("retired"),
        postgresql_where=sa.text("retired"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.Column("cancel_requested", sa.Boolean(), nullable=False),
        sa.Column("attended", sa.Boolean(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=True),
        sa.Column("attempt", BIG, nullable=False),
        sa.Column("host", sa.Text(), nullable=True),
        sa.Column("pid", BIG, nullable=True),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("finished_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("lane", name=op.f("uq_jobs_lane")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_jobs_project_id_kind_id"), "jobs", ["project_id", "kind", "id"], unique=False)
    op.create_index(op.f("ix_jobs_status"), "jobs", ["status"], unique=False)
    op.create_table(
        "post_items",
        sa.Column("post_id", BIG, autoincrement=False, nullable=False),
        sa.Column("item_id", BIG, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("post_id", "item_id", name=op.f("pk_post_items")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "posts",
        sa.Column("id", BIG, autoincrement=False, nullable=False),
        sa.Column("fingerprint", BIG, nullable=False),
        sa.Column("external_id", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=True),
        sa.Column("region", sa.Text(), nullable=True),
        sa.Column("author", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("context", sa.Text(), nullable=True),
        sa.Column("link_words", sa.Text(), nullable=True),
        sa.Column("extra", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_posts")),
    )
    op.create_table(
        "projects",
        sa.Column("id", BIG, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("time_zone", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("label_list", sa.JSON(), nullable=False),
        sa.Column("former_label_names", sa.JSON(), nullable=False),
        sa.Column("guidelines_version", BIG, nullable=False),
        sa.Column("consensus", sa.Text(), nullable=False),
        sa.Column("min_votes", BIG, nullable=False),
        sa.Column("max_votes", BIG, nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("auto_discard", sa.Boolean(), nullable=False),
        sa.Column("sample_share", sa.Double(), nullable=False),
        sa.Column("repeat_share", sa.Double(), nullable=False),
        sa.Column("check_share", sa.Double(), nullable=False),
        sa.Column("lease_seconds", BIG, nullable=False),
        sa.Column("quota", BIG, nullable=True),
        sa.Column("show_author", sa.Boolean(), nullable=False),
        sa.Column("practice_required", sa.Boolean(), nullable=False),
        sa.Column("salt", BIG, nullable=False),
        sa.Column("revision", BIG, nullable=False),
        sa.Column("last_post_id", BIG, nullable=False),
        sa.Column("last_item_id", BIG, nullable=False),
        sa.Column("crowd_prior", sa.LargeBinary(), nullable=True),
        sa.Column("crowd_newcomer", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_projects")),
        sa.UniqueConstraint("name", name=op.f("uq_projects_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "rate_counts",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("count", BIG, nullable=False),
        sa.Column("resets_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_rate_counts")),
    )
    op.create_table(
        "server_facts",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_server_facts")),
    )
    op.create_table(
        "tallies",
        sa.Column("item_id", BIG, autoincrement=False, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("label", BIG, nullable=True),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("best", BIG, nullable=True),
        sa.Column("majority", BIG, nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("posterior", sa.LargeBinary(), nullable=True),
        sa.Column("votes", BIG, nullable=False),
        sa.Column("skips", BIG, nullable=False),
        sa.Column("wanted", BIG, nullable=False),
        sa.Column("opened", sa.Boolean(), nullable=False),
        sa.Column("sampled", sa.Boolean(), nullable=False),
        sa.Column("free", BIG, nullable=False),
        sa.Column("queued", BIG, nullable=True),
        sa.Column("region", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_tallies")),
    )
    op.create_index(
        "ix_tallies_contested",
        "tallies",
        ["item_id"],
        unique=False,
        sqlite_where=sa.text("status = 'contested'"),
        postgresql_where=sa.text("status = 'contested'"),
    )
    op.create_index(
        "ix_tallies_queue",
        "tallies",
        ["project_id", "sampled", "queued"],
        unique=False,
        sqlite_where=sa.text("queued IS NOT NULL"),
        postgresql_where=sa.text("queued IS NOT NULL"),
    )
    op.create_index(
        "ix_tallies_regional_queue",
        "tallies",
        ["project_id", "region", "sampled", "queued"],
        unique=False,
        sqlite_where=sa.text("queued IS NOT NULL AND region IS NOT NULL"),
        postgresql_where=sa.text("queued IS NOT NULL AND region IS NOT NULL"),
    )
    op.create_index(
        "ix_tallies_skipped",
        "tallies",
        ["item_id"],
        unique=False,
        sqlite_where=sa.text("skips > 0"),
        postgresql_where=sa.text("skips > 0"),
    )
    op.create_table(
        "users",
        sa.Column("id", BIG, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("password_hash", sa.Text(), nullable=True),
        sa.Column("is_admin", sa.Boolean(), nullable=False),
        sa.Column("session_key", sa.Text(), nullable=False),
        sa.Column("locale", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("folded_name", name=op.f("uq_users_folded_name")),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "votes",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("item_id", BIG, nullable=False),
        sa.Column("member_id", BIG, nullable=False),
        sa.Column("label", BIG, nullable=True),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=True),
        sa.Column("ms", BIG, nullable=True),
        sa.Column("current", sa.Boolean(), nullable=False),
        sa.Column("claim_id", BIG, nullable=True),
        sa.Column("revision", BIG, nullable=False),
        sa.Column("guidelines_version", BIG, nullable=True),
        sa.Column("import_id", BIG, nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_votes")),
    )
    op.create_index(op.f("ix_votes_item_id_member_id"), "votes", ["item_id", "member_id"], unique=False)
    op.create_index(op.f("ix_votes_member_id"), "votes", ["member_id"], unique=False)
    op.create_index(op.f("ix_votes_project_id_id"), "votes", ["project_id", "id"], unique=False)
    op.create_table(
        "audit",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("actor_id", BIG, nullable=True),
        sa.Column("subject_id", BIG, nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_audit_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit")),
    )
    op.create_index(op.f("ix_audit_project_id"), "audit", ["project_id"], unique=False)
    op.create_table(
        "blobs",
        sa.Column("project_id", BIG, autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("part", BIG, autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_blobs_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "name", "part", name=op.f("pk_blobs")),
    )
    op.create_table(
        "decisions",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("item_id", BIG, nullable=False),
        sa.Column("label", BIG, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("member_id", BIG, nullable=True),
        sa.Column("import_id", BIG, nullable=True),
        sa.Column("undone", sa.Boolean(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_decisions_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_decisions")),
    )
    op.create_index(op.f("ix_decisions_item_id"), "decisions", ["item_id"], unique=False)
    op.create_index(
        "ix_decisions_log",
        "decisions",
        ["project_id", "id"],
        unique=False,
        sqlite_where=sa.text("source = 'coordinator'"),
        postgresql_where=sa.text("source = 'coordinator'"),
    )
    op.create_index(op.f("ix_decisions_project_id"), "decisions", ["project_id"], unique=False)
    op.create_table(
        "estimate_settings",
        sa.Column("project_id", BIG, autoincrement=False, nullable=False),
        sa.Column("out_of_race", sa.JSON(), nullable=False),
        sa.Column("every_post", sa.Boolean(), nullable=False),
        sa.Column("own_dates", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_estimate_settings_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", name=op.f("pk_estimate_settings")),
    )
    op.create_table(
        "flags",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("item_id", BIG, nullable=False),
        sa.Column("member_id", BIG, nullable=False),
        sa.Column("note", sa.Text(), nullable=False),
        sa.Column("resolved", sa.Boolean(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_flags_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_flags")),
        sa.UniqueConstraint("item_id", "member_id", name=op.f("uq_flags_item_id_member_id")),
    )
    op.create_index(op.f("ix_flags_project_id"), "flags", ["project_id"], unique=False)
    op.create_table(
        "guidelines",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("version", BIG, nullable=False),
        sa.Column("markdown", sa.Text(), nullable=False),
        sa.Column("examples", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_guidelines_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_guidelines")),
    )
    op.create_index(op.f("ix_guidelines_project_id"), "guidelines", ["project_id"], unique=False)
    op.create_table(
        "imports",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("options", sa.JSON(), nullable=False),
        sa.Column("account", sa.JSON(), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("uploads", sa.JSON(), nullable=False),
        sa.Column("preview", sa.JSON(), nullable=True),
        sa.Column("problem", sa.JSON(), nullable=True),
        sa.Column("job_id", BIG, nullable=True),
        sa.Column("added", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_imports_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_imports_project_id"), "imports", ["project_id"], unique=False)
    op.create_table(
        "known_answers",
        sa.Column("item_id", BIG, autoincrement=False, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("practice", sa.Boolean(), nullable=False),
        sa.Column("note", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_known_answers_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_known_answers")),
    )
    op.create_index(op.f("ix_known_answers_project_id"), "known_answers", ["project_id"], unique=False)
    op.create_table(
        "members",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("user_id", BIG, nullable=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("folded_name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("region", sa.Text(), nullable=True),
        sa.Column("quota", BIG, nullable=True),
        sa.Column("removed", sa.Boolean(), nullable=False),
        sa.Column("joined_at", sa.Double(), nullable=False),
        sa.Column("consented_at", sa.Double(), nullable=True),
        sa.Column("practised_at", sa.Double(), nullable=True),
        sa.Column("excluded", sa.Boolean(), nullable=False),
        sa.Column("overruled", sa.Boolean(), nullable=False),
        sa.Column("exclusion_reason", sa.Text(), nullable=True),
        sa.Column("evidence", sa.LargeBinary(), nullable=True),
        sa.Column("issued", BIG, nullable=False),
        sa.Column("done", BIG, nullable=False),
        sa.Column("answers", BIG, nullable=False),
        sa.Column("last_vote_at", sa.Double(), nullable=True),
        sa.Column("queue_places", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_members_project_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["user_id"], ["users.id"], name=op.f("fk_members_user_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_members")),
        sa.UniqueConstraint("project_id", "folded_name", name=op.f("uq_members_project_id_folded_name")),
        sa.UniqueConstraint("user_id", "project_id", name=op.f("uq_members_user_id_project_id")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_members_project_id"), "members", ["project_id"], unique=False)
    op.create_table(
        "models",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("number", BIG, nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("seed", BIG, nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("ready", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("gold", sa.LargeBinary(), nullable=False),
        sa.Column("parameters", sa.JSON(), nullable=False),
        sa.Column("predictions", sa.Text(), nullable=True),
        sa.Column("corpus", sa.Text(), nullable=True),
        sa.Column("facts", sa.JSON(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_models_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sa.UniqueConstraint("project_id", "number", name=op.f("uq_models_project_id_number")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_models_project_id"), "models", ["project_id"], unique=False)
    op.create_table(
        "polls",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("pollster", sa.Text(), nullable=False),
        sa.Column("first_day", sa.Text(), nullable=False),
        sa.Column("last_day", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("sample_size", BIG, nullable=True),
        sa.Column("region", sa.Text(), nullable=True),
        sa.Column("shares", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_polls_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_polls")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_polls_project_id"), "polls", ["project_id"], unique=False)
    op.create_table(
        "strata",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("declared", sa.LargeBinary(), nullable=False),
        sa.Column("members", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_strata_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_strata")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_strata_project_id"), "strata", ["project_id"], unique=False)
    op.create_table(
        "summaries",
        sa.Column("project_id", BIG, autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("made_at", sa.Double(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_summaries_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "kind", name=op.f("pk_summaries")),
    )
    op.create_table(
        "targets",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("aliases", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_targets_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_targets")),
        sa.UniqueConstraint("project_id", "name", name=op.f("uq_targets_project_id_name")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_targets_project_id"), "targets", ["project_id"], unique=False)
    op.create_table(
        "training",
        sa.Column("project_id", BIG, autoincrement=False, nullable=False),
        sa.Column("automatic", sa.Boolean(), nullable=False),
        sa.Column("strategy", sa.Text(), nullable=False),
        sa.Column("tried_gold", BIG, nullable=False),
        sa.Column("tried_checksum", BIG, nullable=False),
        sa.Column("tried_excluded", BIG, nullable=False),
        sa.Column("tried_corpus", sa.Text(), nullable=False),
        sa.Column("lexicon", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_training_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", name=op.f("pk_training")),
    )
    op.create_table(
        "api_tokens",
        sa.Column("id", BIG, nullable=False),
        sa.Column("member_id", BIG, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], name=op.f("fk_api_tokens_member_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_api_tokens")),
        sa.UniqueConstraint("digest", name=op.f("uq_api_tokens_digest")),
    )
    op.create_index(op.f("ix_api_tokens_member_id"), "api_tokens", ["member_id"], unique=False)
    op.create_table(
        "lineups",
        sa.Column("id", BIG, nullable=False),
        sa.Column("project_id", BIG, nullable=False),
        sa.Column("stratum_id", BIG, nullable=True),
        sa.Column("size", BIG, nullable=False),
        sa.Column("position", BIG, nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("drawn", BIG, nullable=False),
        sa.Column("next_key", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_lineups_project_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["stratum_id"], ["strata.id"], name=op.f("fk_lineups_stratum_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lineups")),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_lineups_project_id"), "lineups", ["project_id"], unique=False)
    op.create_table(
        "links",
        sa.Column("id", BIG, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("project_id", BIG, nullable=True),
        sa.Column("member_id", BIG, nullable=True),
        sa.Column("user_id", BIG, nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("uses", BIG, nullable=False),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["member_id"], ["members.id"], name=op.f("fk_links_member_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_links_project_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_links_user_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_links")),
        sa.UniqueConstraint("digest", name=op.f("uq_links_digest")),
    )
    op.create_index(op.f("ix_links_member_id"), "links", ["member_id"], unique=False)
    op.create_index(op.f("ix_links_project_id"), "links", ["project_id"], unique=False)
    op.create_table(
        "lineup_chunks",
        sa.Column("lineup_id", BIG, autoincrement=False, nullable=False),
        sa.Column("number", BIG, autoincrement=False, nullable=False),
        sa.Column("items", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["lineup_id"], ["lineups.id"], name=op.f("fk_lineup_chunks_lineup_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("lineup_id", "number", name=op.f("pk_lineup_chunks")),
    )
