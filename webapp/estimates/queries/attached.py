"""Makes a project's population stand for its attached folder too. See `training.estimates.outside`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from training.estimates.outside import Mass, Scale, Sums
from training.estimates.population import UNKNOWN, Posts
from training.folders.ledgers import CERTAIN, as_times
from webapp.attaching import stored_sums
from webapp.corpus import authorship, working_part
from webapp.db.tables.attaching import Attachment
from webapp.db.tables.corpus import Target
from webapp.db.tables.projects import Project
from webapp.errors import Conflict
from webapp.estimates.queries.loading import Loaded, labels_of


def with_sums(project: Project, found: Attachment, race: Sequence[Target], loaded: Loaded) -> Loaded:
    """The folder's posts and its model's predictions take the place of the working part's."""
    population, sums, project_id = loaded.population, found.sums, project.id
    items, posts, n_items = population.items, population.posts, len(loaded.item_ids)
    part = working_part.read(project, found, loaded.post_numbers)
    listed, places = stored_sums.arrays(project_id, sums, stored_sums.LISTED), list(labels_of(project))
    row_of = np.full(max(project.last_item_id, loaded.item_ids.max(initial=0)) - project.id_base + 2, -1)
    row_of[loaded.item_ids - project.id_base] = np.arange(n_items)
    # From the labels that the model knew to those that have shares, then none of them, and then UNKNOWN.
    n_stored = sums["model"].get("labels", 0)
    place_of = np.array(
        [*(places.index(each) if each in places else len(places) for each in range(n_stored)), UNKNOWN]
    )
    spread = np.eye(len(places) + 2)[place_of]

    rows, predicted, guess = (
        row_of.take(listed["item"], mode="clip"),
        np.array(items.predicted, order="F"),
        items.guess.copy(),
    )
    own = listed["guess"][rows >= 0]
    chances = listed["chances"][rows >= 0] @ spread[:-1, :-2] / CERTAIN
    predicted[rows[rows >= 0]], guess[rows[rows >= 0]] = (
        np.where(own[:, None] < 0, np.nan, chances),
        place_of[own],
    )
    items = replace(items, predicted=predicted, guess=guess, expansion=part.by_item(posts.item, n_items)[0])

    others, rows = posts.only(~part.from_folder), row_of.take(listed["of_item"], mode="clip")
    region_of = np.array(
        [*(sums["regions"].index(each) if each in sums["regions"] else -1 for each in population.regions), -1]
    )
    ours = others.item, others.time, region_of[others.region]
    theirs = rows, as_times(listed["hour"]), listed["region"]
    columns = (np.append(first, second[rows >= 0]) for first, second in zip(ours, theirs, strict=True))
    posts = Posts(*columns, repeats=np.append(np.ones(len(others.item)), listed["posts"][rows >= 0]))  # type: ignore[misc]
    in_race = _places_in(race, sums)

    @cache
    def outside(period: str, by_region: bool) -> Sums:
        table = stored_sums.table(project_id, sums, period, by_region)
        texts, posts = (
            Mass(*each[:3], each.predicted @ spread[:-1, :-2], each.by_guess @ spread)
            for each in (table.texts, table.posts)
        )
        table = replace(table, target=in_race[table.target], texts=texts, posts=posts)
        return table.only(table.target >= 0)

    population = replace(population, items=items, posts=posts, regions=sums["regions"], outside=outside)
    return loaded._replace(
        population=population, rare_regions=sums["rare_regions"], post_numbers=np.empty(0, int)
    )


def scaled(
    project: Project, found: Attachment, race: Sequence[Target], loaded: Loaded, with_authors: bool
) -> Loaded:
    """Each drawn post stands for its like in the folder. Those of files that are gone are left out."""
    part = working_part.read(project, found, loaded.post_numbers)
    kept = ~part.from_folder | (part.texts > 0)
    scale = Scale(*part.by_item(loaded.population.posts.item, len(loaded.item_ids)))
    population, numbers = replace(loaded.population.with_posts(kept), scale=scale), loaded.post_numbers[kept]
    # A post of another import stands for itself alone, even if its text was drawn.
    repeats = np.where(part.texts[kept] > 0, 1, 1 / (scale.texts * scale.copies)[population.posts.item])
    voice = None
    if with_authors:
        counted = population.items.target[population.posts.item] >= 0
        voice = repeats * _voices(
            project, found.sums, race, numbers, counted, counted & ~part.from_folder[kept]
        )
    posts = replace(population.posts, repeats=repeats, voice=voice)
    return loaded._replace(population=replace(population, posts=posts), post_numbers=numbers)


def _voices(
    project: Project, sums: dict[str, Any], race: Sequence[Target], numbers: np.ndarray, *flags: np.ndarray
) -> np.ndarray:
    """The working part has few of an author's posts, so it takes the folder's count of them."""
    if not sums:
        raise Conflict("Authors can be counted once the attached folder has been added up.")
    authors, stored = authorship.read(project), stored_sums.arrays(project.id, sums, stored_sums.AUTHORS)
    hashes = stored_sums.author_hashes([authors.key(each) for each in range(len(authors.ids))])
    known, place = np.unique(np.append(hashes, stored["author"]), return_inverse=True)
    in_race = _places_in(race, sums)[stored["target"]] >= 0
    in_folder = np.bincount(place[len(hashes) :], stored["posts"] * in_race, len(known))[place[: len(hashes)]]
    author = authors.of(numbers)
    here, elsewhere = (np.bincount(author + 1, each, len(hashes) + 1)[1:] for each in flags)
    return 1 / np.append(np.maximum(np.maximum(in_folder + elsewhere, here), 1), 1)[author]


def _places_in(race: Sequence[Target], sums: dict[str, Any]) -> np.ndarray:
    """For each target of the sums, its place in the race or -1."""
    places = {target.id: place for place, target in enumerate(race)}
    return np.array([places.get(each, -1) for each in sums["targets"]] or [0])
