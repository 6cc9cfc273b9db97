// The labelling page. A keypress touches only this browser: it files the vote and shows a tweet that is
// already here. One request at a time then delivers the outbox and fetches more tweets.
(() => {
  "use strict";
  const HOLD = 5;
  const HOLD_ON_POOR_CONNECTION = 15;
  const BATCH = 25;
  const SHUT = ["paused", "excluded", "practice", "signed-out", "someone-else", "removed"];
  const REFUSALS = { 401: "signed-out", 403: "removed", 404: "removed", 409: "someone-else" };

  const $ = (id) => document.getElementById(id);
  const page = $("labelling").dataset;
  const answerButtons = [...document.querySelectorAll("[data-label], #skip, #flag")];
  let csrf = document.querySelector('meta[name="csrf-token"]').content;

  let queue = []; // Claims to answer; the first is on screen.
  const answered = new Map(); // This browser's latest vote on each claim.
  const past = []; // What Undo brings back.
  let state = "loading";
  let hold = HOLD;
  let failures = 0;
  let sending = false;
  let sendAgain = false;
  let timer;
  let shown, shownAt, hiddenAt, note;
  let lastTap = -Infinity;

  const outbox = new Outbox(`${page.url}:${page.member}`, (entry) => {
    if (entry) {
      answered.set(entry.vote.claim, entry.vote);
      queue = queue.filter(isOpen);
      if (!queue.length) syncIn(500);
    }
    render();
  });

  function isOpen(claim) {
    const vote = answered.get(claim.claim);
    return !vote || claim.revision > vote.revision;
  }

  // Showing

  // Twitter escaped these in its text, and many spreadsheets of tweets still have them.
  const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"' };
  const readable = (text) => text.replace(/&(amp|lt|gt|quot);/g, (_, name) => ENTITIES[name]);

  function highlighted(text, spans) {
    const letters = Array.from(text); // The server counts code points, not UTF-16 units.
    const piece = (start, end) => readable(letters.slice(start, end).join(""));
    const parts = [];
    let at = 0;
    for (const [start, end] of spans ?? []) {
      if (start < at) continue;
      const mark = document.createElement("mark");
      mark.textContent = piece(start, end);
      parts.push(piece(at, start), mark);
      at = end;
    }
    return [...parts, piece(at)];
  }

  function fill(id, text) {
    $(id).hidden = !text;
    $(id).querySelector("[dir], bdi").textContent = readable(text ?? "");
  }

  function show(claim) {
    $("text").replaceChildren(...highlighted(claim.text, claim.highlights));
    fill("target-question", claim.target);
    $("question").hidden = Boolean(claim.target);
    $("labelling").classList.toggle("no-target", !claim.target);
    fill("author", claim.author);
    fill("context", claim.context);
    fill("link-words", claim.link_words);
    $("stage").scrollTop = 0;
    shownAt = performance.now();
  }

  function render() {
    const claim = SHUT.includes(state) ? undefined : queue[0];
    if (claim?.claim !== shown?.claim) {
      note = undefined;
      if (claim) show(claim);
      else $("flag-dialog").close();
    }
    shown = claim;
    $("tweet").hidden = !claim;
    $("flag").setAttribute("aria-pressed", Boolean(note));
    for (const button of answerButtons) button.setAttribute("aria-disabled", !claim);
    $("undo").setAttribute("aria-disabled", !canUndo());

    const waiting = outbox.votes().length;
    let message = state;
    if (!SHUT.includes(state) && (failures || waiting || state === "open")) message = failures ? "offline" : "loading";
    for (const box of document.querySelectorAll("[data-state]")) box.hidden = Boolean(claim) || box.dataset.state !== message;

    let saving = waiting ? "saving" : "saved";
    if (waiting && (failures || Object.values(REFUSALS).includes(state))) saving = outbox.unstored.size ? "fragile" : "kept";
    const status = $("saving");
    status.className = saving;
    status.textContent = status.dataset[saving].replace("{count}", waiting);
    // Screen readers hear about trouble, and not about every vote that is saved.
    const trouble = saving === "kept" || saving === "fragile" ? status.textContent : "";
    if ($("trouble").textContent !== trouble) $("trouble").textContent = trouble;
  }

  function showProgress({ done, quota }) {
    const count = $("count");
    count.textContent = count.dataset[quota ? "quota" : "plain"].replace("{done}", done).replace("{quota}", quota);
    Object.assign($("progress"), { hidden: !quota, max: quota || 1, value: done });
  }

  // Answering

  function file(vote) {
    answered.set(vote.claim, vote);
    outbox.put(vote);
    render();
    setTimeout(sync, 30); // The next tweet is drawn first.
  }

  function answer(label) {
    if (!shown) return;
    const claim = queue.shift();
    past.push(claim);
    const ms = Math.round(performance.now() - shownAt);
    file({ claim: claim.claim, label, ms, revision: claim.revision, flag: note });
  }

  const canUndo = () => past.length > 0 && !SHUT.includes(state);

  function undo() {
    if (!canUndo()) return;
    const claim = past.pop();
    const revision = answered.get(claim.claim).revision + 1;
    queue = [{ ...claim, revision: revision + 1 }, ...queue.filter((other) => other.claim !== claim.claim)];
    file({ claim: claim.claim, label: null, revision, keep: true });
  }

  // The second half of a double click would land on the next tweet, unread.
  function isSecondTap(event) {
    if (!event.detail) return false;
    const since = event.timeStamp - lastTap;
    lastTap = event.timeStamp;
    return since < (event.detail > 1 ? 500 : matchMedia("(pointer: coarse)").matches ? 250 : 0);
  }

  // Delivering

  function syncIn(ms) {
    clearTimeout(timer);
    timer = setTimeout(sync, ms * (0.75 + Math.random() / 2)); // A class must not retry in step.
  }

  function accept(votes, body) {
    const settled = new Set([...body.saved, ...body.rejected.map(({ claim }) => claim)]);
    votes.filter(({ claim }) => settled.has(claim)).forEach((vote) => outbox.remove(vote));
    if (body.rejected.length) fill("rejected", body.rejected[0].reason);
    outbox.votes().forEach((vote) => answered.set(vote.claim, vote));

    // The tweet being read never changes under the reader: a vote on it counts even if its claim has lapsed.
    const held = new Map(body.claims.filter(isOpen).map((claim) => [claim.claim, claim]));
    const stays = (claim) => held.has(claim.claim) || claim === shown || answered.get(claim.claim)?.keep;
    queue = queue.filter(stays);
    queue.forEach((claim) => held.delete(claim.claim));
    queue.push(...held.values());
    state = body.state;
    $("outdated").hidden = String(body.edition ?? page.edition) === page.edition;
    showProgress(body.progress);
  }

  async function renewToken() {
    const response = await fetch(location.href, { cache: "no-store", signal: AbortSignal.timeout(15000) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    csrf = fresh.querySelector('meta[name="csrf-token"]').content;
    document.querySelectorAll("[name=csrf_token]").forEach((input) => { input.value = csrf; });
  }

  const post = (body) => fetch(page.url, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-CSRFToken": csrf },
    body: JSON.stringify({ ...body, member: Number(page.member) }),
    keepalive: true, // The last vote arrives even when the tab is closed right after it.
    signal: AbortSignal.timeout(15000),
  });

  // Others get this page's tweets within seconds, unless it comes back. Votes stay in the outbox until confirmed.
  function leave() {
    const votes = outbox.votes().slice(0, BATCH);
    if (queue.length || votes.length) post({ votes, hold: 0, leaving: true }).catch(() => {});
  }

  async function deliver(mayRenew = true) {
    const votes = outbox.votes().slice(0, BATCH);
    const response = await post({ votes, hold });
    const body = await response.json();
    if (response.ok) {
      accept(votes, body);
      sendAgain ||= votes.length === BATCH;
    } else if (body.error.code === "csrf" && mayRenew) {
      await renewToken();
      await deliver(false);
    } else if (response.status in REFUSALS) {
      state = REFUSALS[response.status];
    } else {
      throw new Error(body.error.message);
    }
  }

  async function sync() {
    sendAgain = sending;
    if (sending) return;
    sending = true;
    clearTimeout(timer);
    const started = performance.now();
    try {
      await deliver();
      failures = 0;
    } catch {
      failures += 1;
    }
    sending = false;
    if (failures || performance.now() - started > 1500) hold = HOLD_ON_POOR_CONNECTION;
    render();
    if (failures) syncIn(Math.min(500 * 2 ** failures, 8000));
    else if (sendAgain) sync();
    else if (outbox.votes().length) syncIn(5000);
    else if (!shown && !document.hidden) syncIn(state === "open" ? 1000 : state === "waiting" ? 8000 : 20000);
  }

  // Wiring

  for (const button of document.querySelectorAll("[data-label], #skip")) {
    button.addEventListener("click", (event) => isSecondTap(event) || answer(button.dataset.label ?? null));
  }
  $("undo").addEventListener("click", undo);
  $("flag").addEventListener("click", () => {
    if (!shown) return;
    $("note").value = note ?? "";
    $("flag-dialog").showModal();
  });
  $("flag-form").addEventListener("submit", ({ submitter }) => {
    note = submitter.value === "cancel" ? undefined : $("note").value.trim();
    if (submitter.value === "skip") answer(null);
    render();
  });
  $("guidelines").addEventListener("click", () => $("guidelines-dialog").showModal());
  $("dismiss").addEventListener("click", () => fill("rejected", null));
  $("sign-out").addEventListener("submit", (event) => {
    if (outbox.votes().length && !confirm(page.leaving)) event.preventDefault();
    else leave(); // Afterwards the server would not know who is leaving.
  });
  document.addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault(); // Held on a button, it would vote on and on.
  });
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) {
      hiddenAt = performance.now();
      return;
    }
    shownAt += performance.now() - Math.max(hiddenAt ?? 0, shownAt); // Time away is not time spent reading.
    sync();
  });
  addEventListener("online", sync);
  addEventListener("pagehide", leave);
  addEventListener("beforeunload", (event) => { if (outbox.unstored.size) event.preventDefault(); });

  render();
  sync();
})();
