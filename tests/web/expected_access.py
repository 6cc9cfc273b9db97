"""The least that each route asks of its caller. A new route needs a decision here."""

EXPECTED = {
    "public": """
        account.enter_by_link account.language account.reset account.setup account.sign_in account.sign_out
        api.openapi health.check join.page
    """,
    "user": """
        account.new_token account.page account.password account.revoke_token api.cancel_job api.job
        api.recipes home.page
    """,
    "admin": """
        account.administrator account.delete_without_project home.new
    """,
    "annotator": """
        api.votes home.start label.read_guidelines label.page practice.page label.recent
    """,
    "researcher": """
        api.list_regions api.check_drift drift.page
        api.list_gaps
        agreement.page annotators.member annotators.page annotators.timeline api.annotator_ranges
        api.compare_countings api.estimate_model
        api.compare_with_polls api.correlate_with_polls api.estimate_chart api.estimate_choices
        api.estimate_report api.export_file api.extend_lexicon api.list_estimates api.list_imports
        api.list_leads api.list_models api.list_polls api.list_targets api.one_import api.plan_sample
        api.project_agreement api.project_annotators api.project_jobs api.project_status api.replace_lexicon
        api.restore_model api.search_items api.show_lexicon api.show_model api.train_model
        api.training_settings api.try_model api.unknown_words corpus.page dashboard.page reports.chart
        estimates.by_group estimates.download estimates.page reports.download exports.download exports.page
        models.clear_lexicon models.compare models.curve models.download_lexicon models.extend_lexicon
        models.lexicon models.model models.page models.restore models.train models.try_text
        api.evaluate_model evaluations.page evaluations.result evaluations.upload
        models.add_entry models.lexicon_entries models.remove_entry models.upload_lexicon polls.page
        api.list_exclusions api.author_groups api.list_authors authors.page
        api.show_attachment api.show_goal goals.narrowing goals.page api.list_sources
    """,
    "coordinator": """
        regions.page regions.edit regions.merge regions.remove regions.update regions.upload_boundaries
        regions.remove_boundaries api.save_region api.preview_region api.remove_region api.upload_boundaries
        api.remove_boundaries api.attach_folder api.refresh_attachment api.detach_folder attaching.page
        attaching.attach attaching.refresh attaching.detach
        collecting.page collecting.edit collecting.pause collecting.resume collecting.remove
        api.list_collectors api.save_collector api.pause_collector api.remove_collector
        annotators.preview annotators.rule api.change_estimate_choices api.change_training_settings
        api.decide_item api.decision_log api.dismiss_flags api.import_polls api.preview_ruling
        api.preview_target api.rejected_rows api.remove_poll api.remove_target api.review_queue
        api.rule_on_annotator api.save_target api.set_check api.start_import api.steer_sample
        api.take_back_import api.undo_decision audit.page estimates.choose estimates.steer
        imports.choose_sheet imports.discard imports.one imports.page imports.rejected imports.take_back
        members.access members.change members.invite members.member members.page members.participation_sheet
        members.personal_links members.poster members.rename members.restore
        api.exclude_posts api.preview_exclusion api.undo_exclusion exclusions.add exclusions.page
        exclusions.undo api.erase_posts api.preview_erasure authors.erase authors.erasing
        members.revoke members.enrol api.import_roster models.settings polls.remove
        polls.upload review.checks review.decide review.log review.page review.set_checks review.undo
        settings.add_label settings.delete settings.guide settings.edit_guidelines
        questions.add questions.edit questions.step
        settings.labels settings.page studies.page studies.download
        api.show_settings api.apply_settings api.archive_project api.delete_project
        practice.choose practice.remove practice.require settings.status targets.page
        targets.remove targets.update targets.suggested targets.dismiss
        api.list_suggestions api.accept_suggestion api.dismiss_suggestion
        api.clear_goal api.pause_labelling api.set_goal goals.choose goals.clear goals.steer
        api.remove_source models.remove_source
        api.preview_prediction api.start_prediction machines.go_on machines.page machines.source
        machines.start
    """,
}
